# The checks in $shared, a directory of conformance cases, fault reproductions and workloads outside the repository.

print_step "Conformance"
python "$shared/conformance/check.py" "$shared/conformance/sessions.jsonl"
python "$shared/conformance/check.py" "$shared/conformance/programs.jsonl"
# Two cases contradict the design. The first leaves a rejection unhandled, which fails a run. The second throws
# because a function is not yet redeclared, and an error closes the stream before that declaration arrives.
grep -v -e '"statements/async-function/evaluation-body.js"' -e '"statements/function/S13_A6_T2.js"' \
    "$shared/conformance/test262/cases.jsonl" >"$work/test262.jsonl"
python "$shared/conformance/check.py" "$work/test262.jsonl" --mode whole &
python "$shared/conformance/check.py" "$work/test262.jsonl" --mode slow
wait $!
python "$shared/views/render_components.py" "$shared/views/components"

print_step "Faults"
uv pip install --quiet --compile-bytecode --requirements "$shared/faults/requirements.txt"
# One script expects a tool with a `Depends` parameter to register. That is an error, which tests/tools checks.
mapfile -t tool_faults < <(find "$shared/faults/tools" -name '*.py' ! -name 'depends_is_*' ! -name 'python315_*')
"$work/latest/bin/python" "$shared/faults/run.py" "$shared"/faults/tools/python315_*.py
python "$shared/faults/run.py" "${tool_faults[@]}" "$shared"/faults/{sessions,views} &
python "$shared/faults/run.py" "$shared"/faults/{streams,integrations}
wait $!

print_step "Latency"
# These mostly wait, so two can run at once.
python "$shared/latency/replay.py" "$shared/latency/workloads.jsonl" --first-call 1.85 --tail 1.5 &
python "$shared/latency/replay.py" "$shared/latency/workloads.jsonl" --prefetch --first-call 1.85 --tail 2.9
wait $!
python "$shared/latency/replay.py" "$shared/latency/nested.jsonl" --prefetch --first-call 3.3 --tail 6
python "$shared/views/replay.py" "$shared/views/workloads.jsonl" --max-lag-ms 100
