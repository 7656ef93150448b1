"""What the service answers to good frames and to bad ones: test_frames.py DEVICE [TEST]."""

import socket
import subprocess
import sys
from pathlib import Path

import tally
import wire
from service_case import ROOT, SOURCE, ServiceCase
from wire import answer, header, request


class GoodFrames(ServiceCase):
    def test_answers_are_right_however_the_bytes_arrive(self):
        self.start()
        client = self.connect()
        # These sizes straddle the alignment of a queue's ranges, and reach the limit.
        counts = [0, 1, 59, 60, 61, 64, 65, 0, 5000, 65536]
        client.send(*(request(id, count) for id, count in enumerate(counts)))
        expected = [answer(id, count) for id, count in enumerate(counts)]
        self.assertEqual(client.receive_sorted(len(counts)), expected)

        other = self.connect()
        for byte in request(7, 2):
            client.send(bytes([byte]))
            # Once this is answered the service has read the byte, so each byte arrives alone.
            self.assertEqual(other.ask(request(1, 0)), answer(1, 0))
        self.assertEqual(client.receive(), answer(7, 2))

    def test_frames_can_straddle_the_end_of_a_read(self):
        self.start()
        client = self.connect()
        # A read takes at most 64 KiB, which here ends in a body, after it, or in the next header.
        for count in range(16374, 16383):
            client.send(request(1, count), request(2, 8))
            self.assertEqual(client.receive_sorted(2), [answer(1, count), answer(2, 8)])

    def test_an_answer_that_the_socket_takes_in_parts_outlasts_its_space_in_the_queue(self):
        count = 7 << 18  # more than a socket's largest send buffer, and almost half of the slab
        self.start(pool=self.threads * (32 << 20), max_request=4 * count)
        slow = self.connect(receive_buffer=4096)
        slow.send(request(1, count))
        slow.input.peek(1)
        # Connections go to the threads in turn, so two of these use the slow client's slab.
        for id in range(2, 2 + 2 * self.threads):
            self.assertTrue(self.connect().ask(request(id, count)) == answer(id, count))
        self.assertTrue(slow.receive() == answer(1, count))

    def test_an_answer_has_nothing_of_an_earlier_request(self):
        self.start()
        client = self.connect()
        for id in range(16):
            self.assertEqual(client.ask(request(id, 1000)), answer(id, 1000))
        reply = client.ask(header(1, 4000), wire.WRITE_NOTHING, bytes(3996))
        self.assertEqual(reply, (1, 0, bytes(4000)))

    def test_the_client_runs_the_readme_example(self):
        self.start(path=ROOT / "examples/uppercase.cu", max_request=16)
        words = [sys.executable, ROOT / "examples/service/client.py", f"127.0.0.1:{self.port}"]
        self.assertEqual(subprocess.check_output(words, input=b"hello"), b"HELLO")
        done = subprocess.run(words, input=bytes(1 << 20), capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertIn(b"the limit is 16", done.stderr)

    def test_an_output_can_be_wider_than_its_input(self):
        Path("k.cu").write_text(SOURCE.replace("unsigned *output", "unsigned long long *output"))
        self.start()
        wide = b"".join((i + 1).to_bytes(8, "little") for i in range(1000))
        self.assertEqual(self.connect().ask(request(0, 1000)), (0, 0, wide))


class BadFrames(ServiceCase):
    def test_a_wrong_length_is_refused_before_its_body_and_the_connection_goes_on(self):
        self.start(max_request=1024)
        client = self.connect()
        for length, status, cause in [
            (1028, wire.E2BIG, "1028 bytes, but the limit is 1024"),
            (200_000, wire.E2BIG, "the limit is 1024"),
            (7, wire.EINVAL, "elements of 4"),
        ]:
            self.assert_refusal(client.ask(header(5, length)), 5, status, cause)
            self.assertEqual(self.metric("service_buffer_bytes"), 0)
            self.assertEqual(client.ask(bytes(length), request(6, 256)), answer(6, 256))
        self.assert_refusal(client.ask(header(7, 0xFFFFFFFF)), 7, wire.E2BIG, "4294967295")

    def test_what_is_no_frame_ends_its_connection_with_the_cause(self):
        self.start()
        for data, cause in [
            (b"G", "has to start with PSK1"),
            (SOURCE.encode() * 1000, "has to start with PSK1"),
            (header(wire.NOTICE, 0), "kept for notices"),
            (request(2, 4)[:9], "in the middle of a frame"),
            (request(2, 4)[:-1], "in the middle of a frame"),
        ]:
            with self.subTest(data=data[:20]):
                client = self.connect()
                client.send(request(1, 3), data)
                if "middle" in cause:
                    client.socket.shutdown(socket.SHUT_WR)
                self.assertEqual(client.receive(), answer(1, 3))
                self.assert_ends_with_notice(client, wire.EINVAL, cause)

    def test_a_hung_kernel_fails_only_its_request(self):
        self.start(kernel_timeout=1000)
        client = self.connect()
        self.assert_refusal(client.ask(header(1, 4), wire.HANG), 1, wire.ETIMEDOUT, "obey")
        self.assertEqual(client.ask(request(2, 8)), answer(2, 8))


if __name__ == "__main__":
    tally.main()
