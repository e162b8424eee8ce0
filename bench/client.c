/*
 * The benchmark's client: client CONNINFO CONNECTIONS.
 *
 * It keeps its connections open and runs rounds until standard input ends.  In a round, each
 * connection has one request in flight, and the requests repeat until both a count and a time are
 * reached, or SIGUSR1 arrives.  client.py writes the rounds and reads the results, in native byte
 * order.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <libpq-fe.h>

#define MAX_PARAMETERS 4

typedef struct Header
{
    double seconds;
    int32_t count;
    int32_t nrequests;
    int32_t nparameters;
    int32_t nids; /* ids to report for each request */
    int32_t prepared;
    int32_t binary;
} Header;

typedef struct Request
{
    char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
} Request;

typedef struct Round
{
    Header header;
    char *setup; /* run on each connection before the clock starts */
    char *statement;
    Request *requests;
    int32_t sent;
    FILE *results;
} Round;

typedef struct Connection
{
    PGconn *conn;
    double sent_at;
} Connection;

static volatile sig_atomic_t stop_requested;

static void
fail(const char *message)
{
    fprintf(stderr, "client: %s\n", message);
    exit(1);
}

static void *
allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (memory == NULL)
        fail("out of memory");
    return memory;
}

static double
now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static char *
read_string(int *length)
{
    if (fread(length, sizeof(int), 1, stdin) != 1 || *length < 0)
        fail("input ends within a round");

    char *string = allocate(*length + 1, 1);

    if (fread(string, 1, *length, stdin) != (size_t) *length)
        fail("input ends within a string");
    return string;
}

static bool
read_round(Round *round)
{
    Header *header = &round->header;
    int length;

    if (fread(header, sizeof(Header), 1, stdin) != 1)
        return false;
    if (header->nrequests < 1 || header->nparameters > MAX_PARAMETERS)
        fail("a round has no requests or too many parameters");
    round->setup = read_string(&length);
    round->statement = read_string(&length);
    round->requests = allocate(header->nrequests, sizeof(Request));
    for (int i = 0; i < header->nrequests; i++)
        for (int j = 0; j < header->nparameters; j++)
            round->requests[i].values[j] = read_string(&round->requests[i].lengths[j]);
    round->sent = 0;
    return true;
}

static void
free_round(Round *round)
{
    for (int i = 0; i < round->header.nrequests; i++)
        for (int j = 0; j < round->header.nparameters; j++)
            free(round->requests[i].values[j]);
    free(round->requests);
    free(round->statement);
    free(round->setup);
}

static PGresult *
checked(PGconn *conn, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        fail(PQerrorMessage(conn));
    return result;
}

static void
send_request(Round *round, Connection *connection)
{
    const Header *header = &round->header;
    const Request *request = &round->requests[round->sent++ % header->nrequests];
    const char *const *values = (const char *const *) request->values;
    int formats[MAX_PARAMETERS];

    for (int i = 0; i < MAX_PARAMETERS; i++)
        formats[i] = header->binary;
    connection->sent_at = now();
    if (!(header->prepared
              ? PQsendQueryPrepared(connection->conn, "round", header->nparameters, values,
                                    request->lengths, formats, 0)
              : PQsendQueryParams(connection->conn, round->statement, header->nparameters, NULL,
                                  values, request->lengths, formats, 0)))
        fail(PQerrorMessage(connection->conn));
}

/* Writes the latency and then the first column of the rows, padded with -1. */
static void
receive_result(Round *round, Connection *connection)
{
    PGresult *result = checked(connection->conn, PQgetResult(connection->conn));

    PQclear(PQgetResult(connection->conn));

    float latency = now() - connection->sent_at;

    fwrite(&latency, sizeof(latency), 1, round->results);
    for (int row = 0; row < round->header.nids; row++)
    {
        int32_t id = row < PQntuples(result) ? strtol(PQgetvalue(result, row, 0), NULL, 10) : -1;

        fwrite(&id, sizeof(id), 1, round->results);
    }
    PQclear(result);
}

static bool
has_result(PGconn *conn)
{
    if (!PQconsumeInput(conn))
        fail(PQerrorMessage(conn));
    return !PQisBusy(conn);
}

static bool
wants_more(const Round *round, double start)
{
    return !stop_requested &&
           (round->sent < round->header.count || now() - start < round->header.seconds);
}

/* Returns the time from the first request to the last result. */
static double
drive(Round *round, Connection *connections, int nconnections)
{
    struct pollfd *sockets = allocate(nconnections, sizeof(struct pollfd));
    double start = now();
    int busy = 0;

    for (; busy < nconnections && (busy == 0 || wants_more(round, start)); busy++)
    {
        sockets[busy] = (struct pollfd){.fd = PQsocket(connections[busy].conn), .events = POLLIN};
        send_request(round, &connections[busy]);
    }
    for (int nsockets = busy; busy > 0;)
    {
        if (poll(sockets, nsockets, -1) < 0 && errno != EINTR)
            fail("poll failed");
        for (int i = 0; i < nsockets; i++)
        {
            if (sockets[i].revents == 0 || !has_result(connections[i].conn))
                continue;
            receive_result(round, &connections[i]);
            if (wants_more(round, start))
                send_request(round, &connections[i]);
            else
            {
                sockets[i] = (struct pollfd){.fd = -1};
                busy--;
            }
        }
    }
    free(sockets);
    return now() - start;
}

static void
run_round(Round *round, Connection *connections, int nconnections)
{
    char *results;
    size_t size;

    for (int i = 0; i < nconnections; i++)
    {
        PGconn *conn = connections[i].conn;

        PQclear(checked(conn, PQexec(conn, "DEALLOCATE ALL")));
        PQclear(checked(conn, PQexec(conn, round->setup)));
        if (round->header.prepared)
            PQclear(checked(conn, PQprepare(conn, "round", round->statement, 0, NULL)));
    }
    if ((round->results = open_memstream(&results, &size)) == NULL)
        fail("out of memory");

    double seconds = drive(round, connections, nconnections);

    stop_requested = false;
    fclose(round->results);
    fwrite(&seconds, sizeof(seconds), 1, stdout);
    fwrite(&round->sent, sizeof(round->sent), 1, stdout);
    fwrite(results, 1, size, stdout);
    fflush(stdout);
    free(results);
}

static void
request_stop(int signal_number)
{
    (void) signal_number;
    stop_requested = true;
}

int
main(int argc, char **argv)
{
    int nconnections = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    Round round;

    if (nconnections < 1)
        fail("usage: client CONNINFO CONNECTIONS");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = request_stop, .sa_flags = SA_RESTART},
              NULL);

    Connection *connections = allocate(nconnections, sizeof(Connection));

    for (int i = 0; i < nconnections; i++)
        if (PQstatus(connections[i].conn = PQconnectdb(argv[1])) != CONNECTION_OK)
            fail(PQerrorMessage(connections[i].conn));
    while (read_round(&round))
    {
        run_round(&round, connections, nconnections);
        free_round(&round);
    }
    for (int i = 0; i < nconnections; i++)
        PQfinish(connections[i].conn);
    free(connections);
    return 0;
}
