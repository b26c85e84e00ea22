// Usage: node vercel.mjs URL DECISIONS. Sends one message with the class behind `useChat`, answers each round of
// approval requests with the next list in DECISIONS, and prints what the client then holds.
import process from "node:process";
import { setImmediate } from "node:timers/promises";
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";

const [api, decisionRounds] = [process.argv[2], JSON.parse(process.argv[3])];
const [errors, data, clientCalls] = [[], [], []];
let finished = Promise.withResolvers();
const state = {
  status: "ready",
  messages: [],
  pushMessage: (message) => state.messages.push(message),
  popMessage: () => state.messages.pop(),
  replaceMessage: (index, message) => (state.messages[index] = message),
  snapshot: (value) => structuredClone(value),
};
const chat = new (class extends AbstractChat {})({
  state,
  transport: new DefaultChatTransport({ api }),
  sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  onError: (error) => errors.push(error.message),
  onData: (part) => data.push(part),
  onToolCall: (call) => void clientCalls.push(call),
  onFinish: () => finished.resolve(),
});

await chat.sendMessage({ text: "Go" });
for (const decisions of decisionRounds) {
  finished = Promise.withResolvers();
  const requests = chat.lastMessage.parts.filter((part) => part.state === "approval-requested");
  for (const [index, part] of requests.entries()) {
    await chat.addToolApprovalResponse({ id: part.approval.id, approved: decisions[index] });
  }
  await finished.promise;
  await setImmediate();
}
console.log(JSON.stringify({ messages: chat.messages, errors, data, clientCalls }));
