"""200 connections at once, with poison and disconnects mixed in: test_crowd.py DEVICE [TEST]."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import tally
import wire
from command_case import DEVICE
from service_case import ServiceCase
from wire import answer, header, request

CONNECTIONS, ROUNDS, REQUESTS_IN_A_ROUND = 200, 3, 4
# There are more of these clients than a pipeline's default fault_limit.
POISONERS = range(0, CONNECTIONS, 25)
POISON_ID = 1 << 30


class Crowd(ServiceCase):
    def misbehave(self, client, rng):
        client.send(*(request(id, 100) for id in range(5)))
        client.send(rng.choice([b"", b"PSK", b"nonsense", request(9, 500)[:999]]))
        rng.choice([client.close, client.reset])()

    def run_client(self, number, client, barrier):
        """Returns how many right answers it got."""
        rng = random.Random(number)
        barrier.wait(wire.TIMEOUT_S)
        right = 0
        for iteration in range(ROUNDS):
            if number % 5 == 1 and iteration == number % ROUNDS:
                self.misbehave(client, rng)
                client = self.connect()
            first = (number * ROUNDS + iteration) * REQUESTS_IN_A_ROUND
            counts = {first + i: rng.randrange(2000) for i in range(REQUESTS_IN_A_ROUND)}
            frames = [request(id, count) for id, count in counts.items()]
            poisons = number in POISONERS and iteration == number % ROUNDS
            if poisons:
                frames.insert(2, header(POISON_ID, 4) + wire.POISON)
            client.send(*frames)
            replies = client.receive_sorted(len(frames))
            if poisons:
                self.assert_refusal(replies.pop(), POISON_ID, wire.EFAULT, "obey")
            self.assertEqual([r for r in replies if r.status != 0], [])
            self.assertTrue(replies == [answer(id, count) for id, count in counts.items()])
            right += len(replies)
        return right

    def test_every_good_request_gets_its_right_answer(self):
        # The pool and the queue are both too small for this many connections.
        self.start(pool=1 << 20, max_request=8000, queue_limit=64)
        clients = [self.connect() for _ in range(CONNECTIONS)]
        self.await_metric("service_connections", CONNECTIONS)
        barrier = threading.Barrier(CONNECTIONS)
        with ThreadPoolExecutor(CONNECTIONS) as threads, self.workers_stopped():
            parts = [threads.submit(self.run_client, *pair, barrier) for pair in enumerate(clients)]
            self.await_true(
                lambda: self.metric("service_paused_connections") >= 50, "paused connections"
            )
        right = sum(part.result() for part in parts)
        self.assertEqual(right, CONNECTIONS * ROUNDS * REQUESTS_IN_A_ROUND)
        lost = self.metric("penstock_device_workers_lost_total")
        # On the cpu device the kernel calls sleep(), so it is not guarded and a trap is sticky.
        if DEVICE == "cpu":
            self.assertGreaterEqual(lost, len(POISONERS))
        else:
            self.assertEqual(lost, 0)
        self.assertEqual(self.fetch("/healthz")[0], 200)


if __name__ == "__main__":
    tally.main()
