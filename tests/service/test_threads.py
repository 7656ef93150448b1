"""The service with several threads: test_threads.py DEVICE [TEST]."""

import tally
import test_crowd
import test_frames
import test_lifecycle
import test_pressure
import test_reload
import wire
from service_case import ServiceCase
from wire import answer, header, request

THREADS = 3


# These run the other files' scenarios again.
class Crowd(test_crowd.Crowd):
    threads = THREADS


class GoodFrames(test_frames.GoodFrames):
    threads = THREADS


class Stopping(test_lifecycle.Stopping):
    threads = THREADS


class ClientsThatLeave(test_pressure.ClientsThatLeave):
    threads = THREADS


class Sharing(ServiceCase):
    threads = THREADS

    def connect_to_each_thread(self):
        return [self.connect() for _ in range(THREADS)]

    def test_connections_are_spread_evenly(self):
        self.start(queue_limit=2)
        # Every request fits in a queue only if each thread has exactly two of the clients.
        clients = [self.connect() for _ in range(2 * THREADS)]
        with self.workers_stopped():
            for id, client in enumerate(clients):
                client.send(request(id, 8))
            self.await_outstanding_batches(len(clients))
        for id, client in enumerate(clients):
            self.assertEqual(client.receive(), answer(id, 8))
        self.await_metric("service_succeeded_requests_total", len(clients))

    def test_each_thread_has_its_part_of_the_pool(self):
        self.start(pool=THREADS * 2 * 4096, max_request=4096)
        holder, *others = self.connect_to_each_thread()
        neighbour = self.connect()
        holder.send(request(1, 1024)[:-1])
        self.await_metric("service_buffer_bytes", 4096)
        self.assert_refusal(neighbour.ask(request(2, 8, 1)), 2, wire.EEXPIRED, "waited for space")
        neighbour.send(request(3, 1024))
        self.await_metric("service_paused_connections", 1)
        for client in others:
            self.assertEqual(client.ask(request(4, 1024)), answer(4, 1024))
        self.assertEqual(holder.ask(request(1, 1024)[-1:]), answer(1, 1024))
        self.assertEqual(neighbour.receive(), answer(3, 1024))

    def test_a_half_sent_request_holds_up_nobody(self):
        self.start()
        stalled = self.connect_to_each_thread()
        for client in stalled:
            client.send(header(1, 4000), b"x")
        self.await_metric("service_buffer_bytes", THREADS * 4000)
        for client in self.connect_to_each_thread():
            self.assertEqual(client.ask(request(2, 65536)), answer(2, 65536))

    def test_the_limit_on_connections_covers_all_threads(self):
        self.start(max_connections=2)
        served = [self.connect(), self.connect()]
        self.assert_ends_with_notice(self.connect(), wire.EAGAIN, "too many connections")
        served[0].close()
        self.await_metric("service_connections", 1)
        self.assertEqual(self.connect().ask(request(1, 1)), answer(1, 1))

    def test_an_edit_reaches_every_thread(self):
        self.start()
        clients = self.connect_to_each_thread()
        with self.workers_stopped():
            for client in clients:
                client.send(request(1, 8))
            self.await_outstanding_batches(THREADS)
            test_reload.save_by_rename(test_reload.with_step(2))
            self.await_metric("service_reloads_total", 1)
            for client in clients:
                client.send(request(2, 8))
        for client in clients:
            self.assertEqual(client.receive_sorted(2), [answer(1, 8), answer(2, 8, step=2)])


if __name__ == "__main__":
    tally.main()
