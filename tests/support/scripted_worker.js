// A stand-in for the worker. The frame ["run", source] runs source as the body of an async function, with every
// global accessible, and answers ["ok", its value] or ["error", name, message]. Any other frame is echoed.
const { evalContext } = Deno[Deno.internal].core;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const chunk = new Uint8Array(1 << 16);
let unread = "";

function write(text) {
  let bytes = encoder.encode(text);
  while (bytes.length) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
}

function readLine() {
  let line = "";
  while (!unread.includes("\n")) {
    const size = Deno.stdin.readSync(chunk);
    if (size === null) Deno.exit(0);
    line += unread;
    unread = decoder.decode(chunk.subarray(0, size), { stream: true });
  }
  const end = unread.indexOf("\n") + 1;
  line += unread.slice(0, end);
  unread = unread.slice(end);
  return line;
}

write('["Ready"]\n');
for (;;) {
  const line = readLine();
  if (!line.startsWith('["run"')) {
    write(line);
    continue;
  }
  try {
    const [run] = evalContext(`(async (write) => {${JSON.parse(line)[1]}})`, "file:///script.js");
    write(JSON.stringify(["ok", await run(write)]) + "\n");
  } catch (error) {
    write(JSON.stringify(["error", error.name, error.message]) + "\n");
  }
}
