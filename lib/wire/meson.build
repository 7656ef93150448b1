wire_sources = files(
  'compile_reply.c',
  'compile_request.c',
  'device_list.c',
  'ring.c',
  'sites.c',
  'startup.c',
  'view.c',
)
wire_headers = files(
  'channel.h',
  'compile_reply.h',
  'compile_request.h',
  'device_list.h',
  'telemetry.h',
  'messages.h',
  'ring.h',
  'run.h',
  'sites.h',
  'startup.h',
  'view.h',
)
