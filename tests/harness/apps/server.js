// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// server.js HOST PORT [http|https|h2c|h2]
const fs = require('fs');

function answerOnRelease(response) {
	if (fs.existsSync('release'))
		response.end('done');
	else
		setTimeout(answerOnRelease, 50, response);
}

function work(request, response, ms) {
	let id = '';

	request.on('data', more => id += more).on('end', () => {
		fs.appendFileSync('executed', id + '\n');
		setTimeout(() => response.end(id), ms);
	});
}

function acceptUpload(request, response) {
	response.statusCode = 202;
	response.end();
	request.on('data', more => fs.appendFileSync('uploaded', more));
}

function sendEvents(response) {
	const ticks = setInterval(() => response.write('data: tick\n\n'), 50);

	response.setHeader('Content-Type', 'text/event-stream');
	response.on('close', () => clearInterval(ticks));
}

// Each message must be short, and come in one piece.
function echoWebSocket(request, socket) {
	const key = request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';

	socket.write('HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n' +
		`Sec-WebSocket-Accept: ${require('crypto').createHash('sha1').update(key).digest('base64')}\r\n\r\n`);
	socket.on('error', () => {}).on('data', frame => {
		const payload = frame.subarray(6).map((byte, i) => byte ^ frame[2 + i % 4]);

		socket.write(Buffer.from([frame[0], payload.length, ...payload]));
	});
}

let serving = 0, begun = 0;

function handle(request, response) {
	const [path, query] = request.url.split('?');

	serving++;
	begun++;
	response.on('close', () => serving--);
	if (path === '/hold') {
		fs.appendFileSync('held', '.');
		answerOnRelease(response);
	} else if (path === '/work') {
		work(request, response, Number(query));
	} else if (path === '/pause') {
		request.resume().on('end', () => {
			// Node sends it on a later tick.
			response.write('half ', () => fs.appendFileSync('held', '.'));
			answerOnRelease(response);
		});
	} else if (path === '/upload') {
		acceptUpload(request, response);
	} else if (path === '/events') {
		sendEvents(response);
	} else if (path === '/requests') {
		response.end(`${serving} ${begun}`);
	} else if (path === '/large') {
		response.setHeader('Content-Length', fs.statSync('large').size);
		fs.createReadStream('large').pipe(response);
	} else {
		response.end('ok');
	}
}

const [host, port, protocol = 'http'] = process.argv.slice(2);
const isSecure = protocol === 'https' || protocol === 'h2';
const keys = isSecure ? { key: fs.readFileSync('key'), cert: fs.readFileSync('certificate') } : {};
const library = require(protocol.startsWith('h2') ? 'http2' : protocol);
const server = (protocol === 'h2' ? library.createSecureServer : library.createServer)(keys, handle);

server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0;
if (isSecure)
	server.on('upgrade', echoWebSocket);
server.listen(Number(port), host);
