import os
import subprocess
import sys

# The thread ends in the middle of the collection that finds its parser.
SCRIPT = """
import gc, threading, time
from forerun.syntax import Parser

class EndsTheThread:
    def __del__(self):
        gate.set()
        thread.join()
        time.sleep(0.01)  # Its thread-local destructors run after `join` returns.

def work():
    parser = Parser()
    parser.feed("a;")
    parser.close()
    parser.cycle = parser, EndsTheThread()
    del parser
    made.set()
    gate.wait()

gc.disable()
for _ in range(20):
    gate, made = threading.Event(), threading.Event()
    thread = threading.Thread(target=work)
    thread.start()
    made.wait()
    gc.collect()
"""


def test_parser_can_be_collected_while_its_thread_ends():
    assert subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | {"PYTHONMALLOC": "debug"}).returncode == 0
