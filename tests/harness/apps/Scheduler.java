// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Scheduler DELAY_SECONDS: after that long, and then hourly, writes ten rows with pauses. */
public final class Scheduler {
	private static void export() {
		try {
			for (int row = 0; row < 10; row++) {
				Files.writeString(Path.of("export.csv"), row + "\n", CREATE, APPEND);
				Thread.sleep(300);
			}
		} catch (IOException | InterruptedException error) {
			throw new IllegalStateException(error);
		}
	}

	public static void main(String[] args) {
		Executors.newScheduledThreadPool(2).scheduleAtFixedRate(
			Scheduler::export, Long.parseLong(args[0]), 3600, TimeUnit.SECONDS);
		System.out.println();
	}
}
