// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Server HOST PORT, on the JDK's own HTTP server. */
public final class Server {
	private static void reply(HttpExchange exchange, String body) throws IOException {
		exchange.sendResponseHeaders(200, body.length());
		exchange.getResponseBody().write(body.getBytes());
		exchange.close();
	}

	private static void work(HttpExchange exchange) throws IOException {
		String id = new String(exchange.getRequestBody().readAllBytes());

		Files.writeString(Path.of("executed"), id + "\n", CREATE, APPEND);
		LockSupport.parkNanos(Long.parseLong(exchange.getRequestURI().getQuery()) * 1_000_000);
		reply(exchange, id);
	}

	public static void main(String[] args) throws IOException {
		System.setProperty("sun.net.httpserver.nodelay", "true");
		HttpServer server = HttpServer.create(new InetSocketAddress(args[0], Integer.parseInt(args[1])), 128);

		server.createContext("/", exchange -> reply(exchange, "ok"));
		server.createContext("/work", Server::work);
		server.setExecutor(Executors.newCachedThreadPool());
		server.start();
	}
}
