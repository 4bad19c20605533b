// A check-in backend: `checkin.js REDIS_URL serve PORT` answers requests, and `checkin.js REDIS_URL work` pays.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createClient } from "redis";

const PATTERN = "example:{app}:%F";
const STREAM = "example:{app}:rewards";
const LADDER = [10, 20, 30, 40, 50, 60, 100];

const [url, role, port] = process.argv.slice(2);
// In RESP3 a map arrives as an object, but node-redis decodes the entries of XREADGROUP only in RESP2.
const RESP = role === "work" ? 2 : 3;
// Without a listener for errors, a dropped connection would end the process instead of being opened again.
const client = await createClient({ url, RESP }).on("error", console.error).connect();

const signin = (command, ...args) => client.sendCommand([`SIGNIN.${command}`, PATTERN, ...args.map(String)]);
const sum = (numbers) => numbers.reduce((total, number) => total + Number(number), 0);

const ROUTES = {
  "POST /checkin": (user) => signin("CHECKIN", "USER", user, "WITHSTREAK", "WITHORDER", "LOG", STREAM),
  "GET /calendar": async (user) => ({
    days: await signin("CALENDAR", "this-month", "this-month", "USER", user),
    streak: await signin("STREAK", "USER", user, "GRACE"),
    coins: sum(await client.hVals(`example:ledger:${user}`)),
  }),
  "GET /board": async (user) => ({
    top: await signin("TOP", 10, "RANGE", "this-month", "this-month"),
    you: await signin("RANK", "USER", user, "RANGE", "this-month", "this-month"),
  }),
};

async function answer(request, response) {
  const route = ROUTES[`${request.method} ${request.url}`];
  // This stands for your login. Never let a request choose its user or its day.
  const user = request.headers["x-user"];
  if (!route || !user) return response.writeHead(route ? 401 : 404).end();
  try {
    const body = JSON.stringify(await route(user));
    response.writeHead(200, { "Content-Type": "application/json" }).end(body);
  } catch (error) {
    console.error(error);
    response.writeHead(503).end();
  }
}

// The coins that a run of this length earns in all.
function worth(streak) {
  const laps = Math.floor(streak / LADDER.length);
  return laps * sum(LADDER) + sum(LADDER.slice(0, streak % LADDER.length));
}

// Pays for the joined run, less what its two parts have earned. The ledger takes each day only once.
async function pay(entry) {
  const streak = Number(entry.streak);
  const before = Number(entry.before);
  const coins = worth(streak) - worth(before) - worth(streak - before - 1);
  await client.hSetNX(`example:ledger:${entry.user}`, entry.day, String(coins));
}

async function work() {
  await client.xGroupCreate(STREAM, "payers", "0", { MKSTREAM: true }).catch((error) => {
    if (!error.message.startsWith("BUSYGROUP")) throw error;
  });
  const worker = randomUUID();
  for (;;) {
    // Entries that another worker took a minute ago and never acknowledged come first.
    let { messages } = await client.xAutoClaim(STREAM, "payers", worker, 60_000, "0", { COUNT: 100 });
    if (messages.length === 0) {
      const streams = await client.xReadGroup("payers", worker, { key: STREAM, id: ">" }, { COUNT: 100, BLOCK: 1000 });
      messages = streams?.[0].messages ?? [];
    }
    for (const { id, message } of messages) {
      await pay(message);
      await client.multi().xAck(STREAM, "payers", id).xDel(STREAM, id).exec();
    }
  }
}

// Say once what the keys mean. Saying the same again changes nothing, so this can run at every start.
await signin("DEFINE", "IDS", "example:{app}:ids", "TZ", "Asia/Shanghai");
if (role === "work") {
  await work();
} else {
  createServer(answer).listen(Number(port), "127.0.0.1");
}
