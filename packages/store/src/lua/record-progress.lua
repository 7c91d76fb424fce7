#!lua flags=allow-oom
-- The start of `sync.lua`, for a call that changes no lane and fetches nothing.
-- uses progress

redis.call('HSET', C.state, 'send', send)
return status
