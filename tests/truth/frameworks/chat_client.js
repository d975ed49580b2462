// Usage: chat_client.js PORT ask|say. Four members talk, and it prints each answer's nanoseconds.
const WebSocket = require('ws');

for (let number = 0; number < 4; number++) {
    const member = new WebSocket(`ws://127.0.0.1:${Number(process.argv[2])}`);
    let left = 40, began;
    const talk = () => setTimeout(() => {
        began = process.hrtime.bigint();
        member.send(left % 5 ? 'ask' : process.argv[3]);
    }, 30 + 7 * number);
    member.on('open', talk).on('message', message => {
        if (String(message) !== 'served') return;
        console.log(String(process.hrtime.bigint() - began));
        if (--left) talk();
        else member.close();
    });
}
