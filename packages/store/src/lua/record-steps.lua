#!lua flags=allow-oom
-- The start of `sync.lua`, for a call that has only steps. Most do, and every key and function costs each call time.
-- uses fenced-steps

redis.call('HSET', C.state, 'send', send)
return status
