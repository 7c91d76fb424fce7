#!lua flags=allow-oom
-- A sync that changes no lane and fetches nothing, and so needs fewer keys.
-- uses fenced-writes

redis.call('HSET', C.state, unpack(changes))
return { status }
