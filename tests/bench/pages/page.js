// Serves one small page on the port that is given.
'use strict';
const http = require('http');

http.createServer((request, answer) => answer.end('ok\n')).listen(Number(process.argv[2]), '127.0.0.1');
