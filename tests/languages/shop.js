// An HTTP server on the port that is given. /report blocks its loop for 200 ms. With "load" after
// the port it sends itself requests and exits, and with "report" it only blocks.
'use strict';
const http = require('http');

function renderReport() { /* renders */
    let sum = 1;
    for (const end = Date.now() + 200; Date.now() < end;)
        for (let i = 0; i < 5000; i++)
            sum = (sum * 31 + i) | 0;
    return sum;
}

function rank() {
    return JSON.stringify(Array.from({length: 3000}, Math.random).sort((a, b) => a - b).slice(0, 9));
}

function answer(request, response) {
    if (request.url === '/report')
        renderReport();
    else if (request.url === '/rank')
        rank();
    response.end('served');
}

function load(port, left) {
    if (left === 0)
        process.exit(0);
    http.get({host: '127.0.0.1', port, path: '/rank'},
             (response) => response.resume().on('end', () => load(port, left - 1)));
}

const [port, mode] = process.argv.slice(2);
if (mode === 'report') {
    renderReport();
    renderReport();
    console.log(process.pid, process.env.NODE_OPTIONS);
} else {
    const server = http.createServer(answer).listen(Number(port), '127.0.0.1', () => {
        if (mode === 'load')
            load(server.address().port, 2000);
    });
}
