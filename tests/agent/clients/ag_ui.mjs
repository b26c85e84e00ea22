// Usage: node ag_ui.mjs URL DECISIONS. Sends one message with the real client, answers each round of interrupts with
// the next list in DECISIONS, and prints what the client then holds.
import process from "node:process";
import { HttpAgent } from "@ag-ui/client";

const [url, decisionRounds] = [process.argv[2], JSON.parse(process.argv[3])];
const agent = new HttpAgent({ url, initialMessages: [{ id: "u", role: "user", content: "Go" }] });
const [errors, interrupts, output] = [[], [], []];
const subscriber = {
  onRunErrorEvent: ({ event }) => void errors.push(event.message),
  onCustomEvent: ({ event }) => void output.push(event.value.text),
};

await agent.runAgent({}, subscriber);
for (const decisions of decisionRounds) {
  interrupts.push(...agent.pendingInterrupts);
  const resume = agent.pendingInterrupts.map(({ id }, index) => ({
    interruptId: id,
    status: "resolved",
    payload: { approved: decisions[index] },
  }));
  await agent.runAgent({ resume }, subscriber);
}
console.log(JSON.stringify({ messages: agent.messages, interrupts, errors, output }));
