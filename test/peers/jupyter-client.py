"""Drives a kernel through Jupyter's own client, for the tests and the benchmark.

Usage: jupyter-client.py KERNEL < steps.json. Each step is {"request": METHOD, "arguments": {...}}, for a method of
the client. With "interrupt" the kernel is interrupted once it has published that kind of message; with "queued" the
next step is sent before this one's answer is read. Prints each step's reply, broadcasts and seconds.
"""

import json
import subprocess
import sys
import time

from jupyter_client.manager import KernelManager

TIMEOUT = 300


def collect(step, request_id):
    published = []
    interrupt_after = step.get("interrupt")
    while True:
        message = client.get_iopub_msg(timeout=TIMEOUT)
        if message["parent_header"].get("msg_id") != request_id:
            continue
        if message["content"].get("execution_state") == "idle":
            break
        published.append({"type": message["msg_type"], **message["content"]})
        if message["msg_type"] == interrupt_after:
            interrupt_after = None
            manager.interrupt_kernel()
    while True:
        reply = client.get_shell_msg(timeout=TIMEOUT)
        if reply["parent_header"].get("msg_id") == request_id:
            return {"type": reply["msg_type"], "reply": reply["content"], "published": published}


steps = json.load(sys.stdin)
started = time.perf_counter()
manager = KernelManager(kernel_name=sys.argv[1])
# Node would make a shared standard output non-blocking, and part of our answer would be lost.
manager.start_kernel(stdout=subprocess.DEVNULL)
client = manager.client()
client.start_channels()
try:
    client.wait_for_ready(timeout=TIMEOUT)
    results, sent = [], []
    for step in steps:
        sent.append((step, getattr(client, step["request"])(**step.get("arguments", {}))))
        while sent and not step.get("queued"):
            result = collect(*sent.pop(0))
            results.append({**result, "seconds": time.perf_counter() - started})
            started = time.perf_counter()
    json.dump(results, sys.stdout)
finally:
    client.stop_channels()
    manager.shutdown_kernel()
