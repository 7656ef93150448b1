"""A test case that starts the service, and at its end checks that nothing was left behind."""

import http.client
import os
import re
import signal
import subprocess
import time
import unittest
from contextlib import contextmanager, suppress
from pathlib import Path

import scratch
from command_case import ABSENCE, DEVICE, EXAMPLES
from wire import NOTICE, TIMEOUT_S, Client

ROOT = Path(__file__).resolve().parents[2]
SERVICE = EXAMPLES / "service" / "service"
SOURCE = (Path(__file__).resolve().parent / "obey.cu").read_text()
NEVER_MS = 10 * TIMEOUT_S * 1000

SUPPRESSIONS = Path(__file__).resolve().with_name("tsan.supp")
os.environ["TSAN_OPTIONS"] = f"{os.getenv('TSAN_OPTIONS', '')}:suppressions='{SUPPRESSIONS}'"

# Each test lowers only the time limit that it checks, so a slow machine triggers no other.
SETTINGS = {
    "device": DEVICE,
    "pool": 8 << 20,
    "max_request": 256 << 10,
    "kernel_timeout": NEVER_MS,
    "io_timeout": NEVER_MS,
    "idle_timeout": NEVER_MS,
    "watch_interval": 10,
}


def command_line(path="k.cu", **settings):
    pairs = ((f"--{k.replace('_', '-')}", str(v)) for k, v in {**SETTINGS, **settings}.items())
    return [SERVICE, path, *(word for pair in pairs for word in pair)]


def has_stopped(pid):
    with suppress(FileNotFoundError, ProcessLookupError):  # A thread can end meanwhile.
        threads = Path(f"/proc/{pid}/task").iterdir()
        return all("State:\tT" in (thread / "status").read_text() for thread in threads)
    return False


@unittest.skipIf(ABSENCE, ABSENCE)
class ServiceCase(scratch.InFolder):
    threads = 1

    def setUp(self):
        super().setUp()
        Path("k.cu").write_text(SOURCE)
        self.process = None
        self.clients = []

    def start(self, env=None, **settings):
        settings = {"threads": self.threads, **settings}
        with open("log", "w") as log:
            self.process = subprocess.Popen(
                command_line(**settings), stdout=subprocess.PIPE, stderr=log, text=True, env=env
            )
        self.addCleanup(self.process.communicate)
        self.addCleanup(self.process.kill)
        ports = re.findall(r"127\.0\.0\.1:(\d+)", self.process.stdout.readline())
        self.assertEqual(len(ports), 2, self.log())
        self.port, self.admin_port = map(int, ports)

    def tearDown(self):
        for client in self.clients:
            client.close()
        if self.process and self.process.returncode is None:
            self.await_metric("service_connections", 0)
            self.await_metric("service_buffer_bytes", 0)
            self.assertEqual(self.metric("service_paused_connections"), 0)
            self.process.terminate()
            self.assert_exit(0)

    def log(self):
        return Path("log").read_text(errors="replace")

    def connect(self, **options):
        client = Client(self.port, **options)
        self.clients.append(client)
        return client

    def fetch(self, path, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.admin_port, timeout=TIMEOUT_S)
        try:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metric(self, name, label=""):
        """Returns the sum of the series whose labels contain `label`."""
        page = self.await_true(lambda: self.fetch("/metrics")[1], "the metrics")
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", page, re.MULTILINE)
        values = [float(value) for labels, value in series if label in labels]
        self.assertTrue(values, name)
        return sum(values)

    def await_true(self, condition, what):
        end = time.monotonic() + TIMEOUT_S
        while time.monotonic() < end and self.process.poll() is None:
            # A short --io-timeout can close the admin connection of a test that runs slowly.
            with suppress(ConnectionError):
                if value := condition():
                    return value
            time.sleep(0.005)
        self.fail(f"timed out waiting for {what}\n{self.log()}")

    def await_metric(self, name, value, label=""):
        self.await_true(lambda: self.metric(name, label) == value, f"{name} to be {value}")

    def await_outstanding_batches(self, count):
        self.await_metric("penstock_pipeline_batches_open", count)

    def worker_pids(self):
        """Returns the ids of the worker and the standby, once both are ready."""
        pattern = r"worker ([1-9]\d*), standby ([1-9]\d*)"
        found = self.await_true(lambda: re.search(pattern, self.fetch("/healthz")[1]), "workers")
        return [int(pid) for pid in found.groups()]

    @contextmanager
    def workers_stopped(self):
        """Stops the workers, so that no batch ends. Unlike a slow kernel, this has no race."""
        # The standby is stopped too, since it would take over after 5 s.
        pids = self.worker_pids()
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        try:
            self.await_true(lambda: all(map(has_stopped, pids)), "the workers to stop")
            yield
        finally:
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)

    def assert_exit(self, status):
        self.assertEqual(self.process.wait(TIMEOUT_S), status, self.log())

    def assert_refusal(self, reply, id, status, cause):
        self.assertEqual(reply[:2], (id, status), reply.body[:200])
        self.assertIn(cause, reply.body.decode())

    def assert_ends_with_notice(self, client, status, cause):
        self.assert_refusal(client.receive(), NOTICE, status, cause)
        self.assertIsNone(client.receive())
