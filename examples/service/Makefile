# Builds this example alone, against an installed Penstock that pkg-config can find.
CFLAGS ?= -O2 -g

service: $(wildcard *.c *.h)
	$(CC) -std=c11 -D_GNU_SOURCE -pthread $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ \
	    $$(pkg-config --cflags --libs penstock libuv) \
	    -Wl,-rpath,$$(pkg-config --variable=libdir penstock)
