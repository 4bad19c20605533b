// A check-in feature with node-redis: node checkin.js redis://127.0.0.1:6380

import { createClient } from "redis";

const PATTERN = "example:%Y%m%d";
const LADDER = [10, 20, 30, 40, 50, 60, 100];

const client = await createClient({ url: process.argv[2], RESP: 3 }).connect();

const signin = (command, ...args) => client.sendCommand([`SIGNIN.${command}`, PATTERN, ...args.map(String)]);

async function checkIn(user) {
  const reply = await signin("CHECKIN", "USER", user, "WITHSTREAK");
  if (!reply.new) return "already checked in";
  const coins = LADDER[(reply.streak - 1) % LADDER.length];
  return `day ${reply.streak} in a row, ${coins} coins`;
}

async function profile(user) {
  const [streak, week] = await Promise.all([
    signin("STREAK", "USER", user, "GRACE"),
    signin("CALENDAR", "today-6", "today", "USER", user, "BITS"),
  ]);
  return `streak ${streak}, last week ${week}`;
}

// The users who came on both of the last two days, and not yet today.
async function* atRisk() {
  const conditions = ["DAYS", "today-2", "yesterday", 2, 2, "DAYS", "today", "today", 0, 0];
  let cursor = "0";
  do {
    const [next, users] = await signin("SCAN", cursor, ...conditions);
    yield* users;
    cursor = next;
  } while (cursor !== "0");
}

// Say once what the keys mean. Saying the same again changes nothing, so this can run at every start.
await signin("DEFINE", "IDS", "example:ids", "TZ", "Asia/Shanghai");

for (const day of ["today-2", "yesterday"]) {
  await signin("CHECKIN", "USERS", 2, "ann", "bob", "DAY", day);
}

console.log("ann:", await checkIn("ann"));
console.log("ann:", await checkIn("ann"));
console.log("bob:", await profile("bob"));
console.log(`weekly active users: ${await signin("ACTIVE", "today-6", "today")}`);
for await (const user of atRisk()) {
  console.log(`remind ${user}`);
}
await client.close();
