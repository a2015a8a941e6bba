libcore_la_SOURCES += \
	src/world/coll/alltoallv.c \
	src/world/coll/channel.c \
	src/world/coll/channel.h \
	src/world/coll/channel_state.h \
	src/world/coll/join.c \
	src/world/coll/shared_output.c \
	src/world/coll/shared_output.h \
	src/world/core/state.c \
	src/world/core/state.h \
	src/world/core/trace.c \
	src/world/core/waiter.c \
	src/world/core/world.h \
	src/world/exchange/call.c \
	src/world/exchange/collective.c \
	src/world/exchange/exchange.h \
	src/world/exchange/independent.c \
	src/world/exchange/request.c \
	src/world/exchange/request.h \
	src/world/exchange/router.c \
	src/world/fortran.c \
	src/world/rpc/endpoint.c \
	src/world/rpc/endpoint.h \
	src/world/rpc/server.c \
	src/world/rpc/service.c \
	src/world/rpc/service.h \
	src/world/world.c
