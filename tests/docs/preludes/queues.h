void send_reply(void *client, int status, const void *data, uint64_t size);
