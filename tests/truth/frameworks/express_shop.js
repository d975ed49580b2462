// Usage: express_shop.js PORT [snapshots]. A shop in Express, with a chat over WebSocket.
const crypto = require('crypto');
const express = require('express');
const {WebSocketServer} = require('ws');

const app = express();
app.get('/', (request, response) => response.json({state: 'served'}));
app.get('/wait/:ms', (request, response) => setTimeout(() => response.send('served'), request.params.ms));
app.get('/events', (request, response) => {
    response.type('text/event-stream').flushHeaders();
    const beat = setInterval(() => response.write('data: news\n\n'), 300);
    response.on('close', () => clearInterval(beat));
});
app.get('/coupon/:code', function checkCoupon(request, response) {
    response.send(`${/^(\w+-?)+$/.test(request.params.code)} served`);
});
app.get('/login', (request, response) =>
    crypto.pbkdf2('secret', 'salt', 400000, 32, 'sha256', () => response.send('served')));
app.use(express.static('site'));

const chat = new WebSocketServer({server: app.listen(Number(process.argv[2]), '127.0.0.1')});
chat.on('connection', member => member.on('message', message => {
    member.send('served');
    if (String(message) === 'say')
        for (const other of chat.clients) if (other !== member) other.send('news');
}));
setInterval(() => chat.clients.forEach(member => member.ping()), 1000);

if (process.argv[3] === 'snapshots') {
    const history = Array.from({length: 500000}, (_, id) => ({id, text: `message ${id}`, at: id / 7}));
    setInterval(function saveSnapshot() { app.locals.snapshot = JSON.stringify(history); }, 800);
}
