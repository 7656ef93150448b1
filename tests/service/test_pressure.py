"""Too much work, and clients that are slow or leave: test_pressure.py DEVICE [TEST]."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import tally
import wire
from service_case import ServiceCase
from wire import answer, header, request

# The longest request and its answer fill this pool.
SPACE_FOR_ONE = {"pool": 8192, "max_request": 4096}


class BackPressure(ServiceCase):
    def test_a_full_pool_pauses_clients_and_loses_nothing(self):
        self.start(**SPACE_FOR_ONE)
        clients = [self.connect() for _ in range(4)]
        with self.workers_stopped():
            for id, client in enumerate(clients):
                client.send(request(id, 1024))
            self.await_metric("service_paused_connections", 3)
        self.assertEqual([c.receive() for c in clients], [answer(id, 1024) for id in range(4)])

    def test_a_full_queue_pauses_a_client_and_loses_nothing(self):
        self.start(queue_limit=2)
        client = self.connect()
        with self.workers_stopped():
            client.send(*(request(id, 8) for id in range(3)))
            self.await_metric("penstock_pipeline_batches_refused_total", 1)
            client.send(*(request(id, 8) for id in range(3, 50)))
            self.await_metric("service_paused_connections", 1)
        self.assertEqual(client.receive_sorted(50), [answer(id, 8) for id in range(50)])

    def test_short_requests_do_not_pass_a_long_one(self):
        self.start(**SPACE_FOR_ONE)
        holder, long, short = (self.connect() for _ in range(3))
        holder.send(request(1, 1)[:-1])
        self.await_metric("service_buffer_bytes", 4)
        long.send(request(2, 1024))
        self.await_metric("service_paused_connections", 1)
        short.send(request(3, 1))
        self.await_metric("service_paused_connections", 2)
        self.assertEqual(holder.ask(request(1, 1)[-1:]), answer(1, 1))
        self.assertEqual([long.receive(), short.receive()], [answer(2, 1024), answer(3, 1)])

    def test_one_client_gets_only_its_share(self):
        self.start()
        # A connection's share is 256 requests, or an eighth of its thread's buffers.
        for count, sent, taken in [(1, 300, 256), (16384, 20, 8)]:
            client = self.connect()
            with ThreadPoolExecutor() as threads:
                with self.workers_stopped():
                    sending = threads.submit(client.send, *(request(i, count) for i in range(sent)))
                    self.await_metric("service_paused_connections", 1)
                    self.await_outstanding_batches(taken)
                replies = client.receive_sorted(sent)
                sending.result()
            self.assertEqual(replies, [answer(id, count) for id in range(sent)])

    def test_a_connection_past_the_limit_is_told_so(self):
        self.start(max_connections=1)
        first = self.connect()
        self.assertEqual(first.ask(request(1, 1)), answer(1, 1))
        self.assert_ends_with_notice(self.connect(), wire.EAGAIN, "too many connections")
        first.close()
        self.await_metric("service_connections", 0)
        self.assertEqual(self.connect().ask(request(2, 1)), answer(2, 1))


class Deadlines(ServiceCase):
    def test_a_request_expires_while_it_waits_for_the_pool(self):
        self.start(**SPACE_FOR_ONE)
        holder, client = self.connect(), self.connect()
        holder.send(header(1, 4096))
        self.await_metric("service_buffer_bytes", 4096)
        self.assert_refusal(client.ask(request(2, 8, 1)), 2, wire.EEXPIRED, "waited for space")
        holder.close()
        self.assertEqual(client.ask(request(3, 8, 1 << 30)), answer(3, 8))

    def test_a_request_expires_in_the_pipeline_and_in_front_of_it(self):
        self.start(queue_limit=1)
        client = self.connect()
        with self.workers_stopped():
            self.assert_refusal(client.ask(request(1, 8, 50)), 1, wire.EEXPIRED, "deadline")
            client.send(request(2, 8), request(3, 8, 50))
            self.assert_refusal(client.receive(), 3, wire.EEXPIRED, "deadline")
        self.assertEqual(client.receive(), answer(2, 8))

    def test_a_request_expires_on_time_behind_an_unfinished_one(self):
        self.start()
        client = self.connect()
        with self.workers_stopped():
            client.send(request(1, 8), request(2, 8, 50), request(3, 8))
            self.assert_refusal(client.receive(), 2, wire.EEXPIRED, "deadline")
        self.assertEqual(client.receive_sorted(2), [answer(1, 8), answer(3, 8)])


class ClientsThatLeave(ServiceCase):
    def test_their_requests_are_cancelled(self):
        self.start()
        closing, resetting, paused = (self.connect() for _ in range(3))
        with self.workers_stopped():
            for client, count in [(closing, 10), (resetting, 10), (paused, 300)]:
                client.send(*(request(id, 8) for id in range(count)))
            self.await_outstanding_batches(276)
            closing.close()
            resetting.reset()
            paused.close()
            self.await_metric("service_abandoned_requests_total", 276)
        self.await_outstanding_batches(0)
        self.assertEqual(self.metric("penstock_pipeline_batches_ended_total", "cancelled"), 276)

    def test_one_that_has_only_stopped_sending_is_answered(self):
        self.start()
        client = self.connect()
        with self.workers_stopped():
            client.send(request(1, 8), request(2, 8))
            client.socket.shutdown(socket.SHUT_WR)
            # The service sends this byte ahead, to learn whether the client is still there.
            self.assertEqual(client.socket.recv(16, socket.MSG_PEEK), b"P")
        self.assertEqual(client.receive_sorted(2), [answer(1, 8), answer(2, 8)])
        self.assertIsNone(client.receive())


class StalledClients(ServiceCase):
    def test_one_that_trickles_loses_its_buffer(self):
        self.start(io_timeout=200, **SPACE_FOR_ONE)
        trickler, silent = self.connect(), self.connect()
        silent.send(b"PS")
        trickler.send(header(1, 4096))
        for _ in range(4095):
            if self.metric("service_stalled_clients_total") == 2:
                break
            with suppress(ConnectionError):
                trickler.send(b"x")
            time.sleep(0.01)
        else:
            self.fail("a trickle kept the buffer")
        self.assertEqual(self.connect().ask(request(2, 1024)), answer(2, 1024))
        self.assert_ends_with_notice(silent, wire.ETIMEDOUT, "came too late")
        # Neither stalled client has closed, so the service has to drop both connections.
        self.clients.pop().close()
        self.await_metric("service_connections", 0)

    def test_one_that_never_reads_loses_its_buffers(self):
        self.start(io_timeout=500)
        non_reader = self.connect(receive_buffer=4096)
        frame = request(1, 65536)
        with self.assertRaises(ConnectionError):
            while True:
                non_reader.send(frame)
        self.await_metric("service_buffer_bytes", 0)
        self.assertGreater(self.metric("service_stalled_clients_total"), 0)
        self.assertEqual(self.connect().ask(request(2, 8)), answer(2, 8))

    def test_an_idle_one_is_closed(self):
        self.start(idle_timeout=50)
        self.assert_ends_with_notice(self.connect(), wire.ETIMEDOUT, "idle")


if __name__ == "__main__":
    tally.main()
