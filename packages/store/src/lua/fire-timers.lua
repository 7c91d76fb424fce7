#!lua flags=allow-oom
-- Appends timers that are due and drops expired keys, a page at a time. Returns 1 while more are due.
-- uses keys, log, shard-time, text

local PAGE, PAGE_BYTES = 256, 1048576
local micros = shard_micros()
local due = redis.call('ZRANGE', K.timers, '-inf', text(micros), 'BYSCORE', 'LIMIT', 0, PAGE)
local fired, lanes, types, bodies, bytes = {}, {}, {}, {}, 0
for index, timer in ipairs(due) do
  if bytes > PAGE_BYTES then break end
  fired[index], lanes[index] = timer, string.match(timer, '^[^\t]+')
  types[index], bodies[index] = unpack(split(redis.call('HGET', K.timerBodies, timer), '\n'))
  bytes = bytes + #bodies[index]
end
if #fired > 0 then
  append_events(lanes, pack_chunks(types, bodies), micros)
  redis.call('ZREM', K.timers, unpack(fired))
  redis.call('ZREM', K.timerIndex, unpack(fired))
  redis.call('HDEL', K.timerBodies, unpack(fired))
end
local more_keys = forget_expired(math.floor(micros / 1000), 1000)
return (more_keys or #due == PAGE or #fired < #due) and 1 or 0
