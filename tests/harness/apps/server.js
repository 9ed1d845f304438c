// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
const fs = require('fs');
const http = require('http');

function answerOnRelease(response) {
	if (fs.existsSync('release'))
		response.end('done');
	else
		setTimeout(answerOnRelease, 50, response);
}

const server = http.createServer((request, response) => {
	if (request.url === '/hold') {
		fs.appendFileSync('held', '.');
		answerOnRelease(response);
	} else if (request.url === '/large') {
		response.setHeader('Content-Length', fs.statSync('large').size);
		fs.createReadStream('large').pipe(response);
	} else {
		response.end('ok');
	}
});

server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0;
server.listen(Number(process.argv[3]), process.argv[2]);
