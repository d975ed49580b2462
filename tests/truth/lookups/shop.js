// Serves port 8080. /lookup resolves a name in libuv's pool, and /resolve in the loop, with c-ares.
'use strict';
const dns = require('dns');
const http = require('http');

http.createServer((request, response) => {
    const findStock = request.url === '/lookup' ? dns.lookup : dns.resolve4;
    findStock('stock.test', () => response.end('served'));
}).listen(8080, '127.0.0.1');
