// Runs in the worker before its own code, and installs the system call filter that seccomp.py built.
// A filter set from outside would have to allow whatever starting Deno takes: fork, exec and opening files.

const SET_NO_NEW_PRIVS = 38;
const SET_MODE_FILTER = 1n;
const ALL_THREADS = 1n;

const [seccompCall, hex] = Deno.args;
const filter = Uint8Array.fromHex(hex);
// struct sock_fprog: the number of 8-byte instructions, then their address.
const program = new BigUint64Array([
  BigInt(filter.length / 8),
  Deno.UnsafePointer.value(Deno.UnsafePointer.of(filter)),
]);

// Half a second after its start Deno sets up signal handling, and panics if it cannot make a socket pair for that.
const ignore = () => {};
Deno.addSignalListener("SIGUSR1", ignore);
Deno.removeSignalListener("SIGUSR1", ignore);

const libc = Deno.dlopen("libc.so.6", {
  prctl: { parameters: ["i32", "u64", "u64", "u64", "u64"], result: "i32" },
  syscall: { parameters: ["i64", "i64", "i64", "buffer"], result: "i64" },
});
libc.symbols.prctl(SET_NO_NEW_PRIVS, 1n, 0n, 0n, 0n);
const status = libc.symbols.syscall(BigInt(seccompCall), SET_MODE_FILTER, ALL_THREADS, program);
libc.close();
filter.fill(0); // also keeps the bytes alive until the kernel has copied them

// This was the only permission that the worker had, and with --no-prompt it cannot be granted again.
if (Deno.permissions.revokeSync({ name: "ffi" }).state === "granted") throw new Error("could not revoke FFI");
if (status === 0n) Deno.stdout.writeSync(new TextEncoder().encode('["SeccompInstalled"]\n'));
