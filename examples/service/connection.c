#include "connection.h"

static _Thread_local struct list due;

void connection_mark_due(struct connection *connection)
{
    list_append(&due, &connection->in_due, connection);
}

struct connection *connection_take_due(void)
{
    return list_pop(&due);
}

void connection_mark_broken(struct connection *connection)
{
    connection->is_broken = true;
    connection_mark_due(connection);
}
