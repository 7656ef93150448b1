"""Starting, health and stopping: test_lifecycle.py DEVICE [TEST]."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import tally
import wire
from command_case import DEVICE, MOCKS
from service_case import SERVICE, ServiceCase, command_line
from wire import TIMEOUT_S, answer, request


class Starting(ServiceCase):
    def test_it_exits_with_the_cause_if_it_cannot_serve(self):
        Path("broken.cu").write_text("#error a slip\n")
        Path("other.cu").write_text("__global__ void other(int *x) {}\n")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            address = f"127.0.0.1:{taken.getsockname()[1]}"
            for settings, status, cause in [
                ({"colour": "red"}, 2, "no option --colour"),
                ({"pool": "1G"}, 2, "--pool takes a whole number"),
                ({"listen": "127.0.0.1:65536"}, 2, "a numeric address and a port"),
                ({"device": "abacus"}, 1, "abacus"),
                ({"path": "none.cu"}, 1, "none.cu: No such file"),
                ({"path": "broken.cu"}, 1, "a slip"),
                ({"path": "other.cu"}, 1, "has to take (const In *input"),
                ({"pool": 4096}, 1, "raise --pool or lower --max-request"),
                ({"threads": 17}, 1, "lower --max-request or --threads"),
                ({"listen": address}, 1, f"{address}: address already in use"),
            ]:
                with self.subTest(settings):
                    done = subprocess.run(
                        command_line(**settings), capture_output=True, text=True, timeout=TIMEOUT_S
                    )
                    self.assertIn(cause, done.stderr)
                    self.assertEqual((done.returncode, done.stdout), (status, ""))

    def test_bad_usage(self):
        for words, cause in [
            ([], "name the file"),
            (["none.cu", "--pool"], "--pool needs a value"),
            (["none.cu", "--echo=1"], "no option --echo=1"),
            (["none.cu", "--max", "1"], "no option --max"),
            (["--pool=0", "none.cu"], "--pool takes a whole number"),
            (["none.cu", "--", "--other.cu"], "got none.cu and --other.cu"),
        ]:
            with self.subTest(words):
                done = subprocess.run([SERVICE, *words], capture_output=True, text=True)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.returncode, 2)

    def test_the_environment_names_the_device_unless_an_option_does(self):
        env = {**os.environ, "PENSTOCK_DEVICE": "abacus"}
        done = subprocess.run(
            [SERVICE, "k.cu"], capture_output=True, text=True, timeout=TIMEOUT_S, env=env
        )
        self.assertIn("abacus", done.stderr)
        self.assertEqual(done.returncode, 1)
        self.start(env=env)
        self.assertIn(f"running on {DEVICE}", self.log())


class Pages(ServiceCase):
    def test_they_tell_what_has_happened(self):
        self.start()
        client = self.connect()
        self.assertEqual(client.ask(request(1, 8)), answer(1, 8))
        self.assertEqual(client.ask(wire.header(2, 1), b"x").status, wire.EINVAL)
        self.assertEqual(self.metric("service_succeeded_requests_total"), 1)
        self.assertEqual(self.metric("service_failed_requests_total"), 1)
        self.assertEqual(self.metric("penstock_pipeline_items_total"), 8)
        status, page = self.fetch("/healthz?verbose")
        self.assertEqual(status, 200)
        self.assertRegex(page, rf"^READY\ndevice 0 \({DEVICE}.*\): READY")
        self.assertEqual(self.fetch("/healthz", "HEAD"), (200, ""))
        self.assertEqual(self.fetch("/healthzz")[0], 404)
        self.assertEqual(self.fetch("/metrics", "PUT")[0], 501)
        self.assertEqual(self.fetch("/" + "x" * 9000)[0], 431)

    def test_a_frame_at_the_wrong_port_is_refused(self):
        self.start()
        with socket.create_connection(("127.0.0.1", self.admin_port), TIMEOUT_S) as admin:
            admin.sendall(wire.header(1, 0))
            self.assertEqual(admin.recv(12), b"HTTP/1.1 400")

    def test_a_silent_admin_client_is_disconnected(self):
        self.start(io_timeout=100)
        with socket.create_connection(("127.0.0.1", self.admin_port), TIMEOUT_S) as admin:
            self.assertEqual(admin.recv(1), b"")

    def await_health(self, pattern):
        return self.await_true(lambda: re.search(pattern, self.fetch("/healthz")[1]), pattern)

    def test_only_the_last_lost_device_fails_the_health_check_and_each_request(self):
        orders = Path("orders").resolve()
        failing = {"PENSTOCK_WORKER": str(MOCKS / "test-worker"), "TEST_ORDERS": str(orders)}
        two = {"cpu": "cpu,cpu", "cuda": "cuda:0,cuda:0"}[DEVICE]
        self.start(env={**os.environ, **failing}, restart_limit=1, device=two)
        ready = r"worker ([1-9]\d*), standby ([1-9]\d*)"
        pids = [self.await_health(f"device {i} .*{ready}").groups() for i in range(2)]
        orders.write_text("TEST_NO_START=1")
        client = self.connect()
        for i in range(2):
            self.assertEqual(self.fetch("/healthz")[0], 200)
            self.assertEqual(client.ask(request(1, 8)), answer(1, 8))
            for pid in reversed(pids[i]):
                os.kill(int(pid), signal.SIGKILL)
            self.await_health(f"device {i} .*FAILED.*last loss: .")
        status, page = self.fetch("/healthz")
        self.assertEqual((status, page.split()[0]), (503, "FAILED"))
        self.assert_refusal(client.ask(request(1, 8)), 1, wire.EDEVICELOST, "lost")
        # The loss is known by now, so the next request is refused from its header alone.
        self.assert_refusal(client.ask(wire.header(2, 8)), 2, wire.EDEVICELOST, "lost")


class Stopping(ServiceCase):
    def begin_drain(self):
        self.process.terminate()
        self.await_true(lambda: self.fetch("/healthz")[0] == 503, "the drain")

    def test_a_signal_lets_every_request_that_was_begun_finish(self):
        self.start()
        busy, halfway, idle = (self.connect() for _ in range(3))
        self.assertEqual(idle.ask(request(0, 0)), answer(0, 0))
        with self.workers_stopped():
            halfway.send(request(1, 8)[:20])
            self.await_metric("service_buffer_bytes", 32)
            busy.send(*(request(id, 8) for id in range(20)))
            self.await_outstanding_batches(20)
            self.begin_drain()
            self.assertIn("DRAINING", self.fetch("/healthz")[1])
            self.assert_ends_with_notice(idle, wire.ECLOSED, "stopping")
            busy.send(request(20, 8))
        self.assertEqual(busy.receive_sorted(20), [answer(id, 8) for id in range(20)])
        self.assertEqual(halfway.ask(request(1, 8)[20:]), answer(1, 8))
        for client in (busy, halfway):
            self.assert_ends_with_notice(client, wire.ECLOSED, "stopping")
        for client in self.clients:
            client.close()
        self.assert_exit(0)

    def test_a_second_signal_aborts(self):
        self.start()
        client, non_reader = self.connect(), self.connect(receive_buffer=4096)
        # This sends until one of the service's writes blocks.
        non_reader.socket.settimeout(0.1)
        with suppress(TimeoutError):
            while True:
                non_reader.send(request(1, 65536))
        self.await_outstanding_batches(0)
        client.send(wire.header(1, 4), wire.HANG, request(2, 8)[:20])
        self.await_true(lambda: self.metric("penstock_pipeline_batches_open") > 0, "the hang")
        self.begin_drain()
        self.process.send_signal(signal.SIGINT)
        self.assert_exit(1)
        self.assertIn("aborting", self.log())
        with suppress(ConnectionResetError):
            self.assertNotIn(1, [reply.id for reply in iter(client.receive, None)])


if __name__ == "__main__":
    tally.main()
