#!lua
-- Appends a producer's numbered batch. The last number and reply are kept, so a resent batch is answered
-- again and an overtaken one is refused.
-- ARGV: producer; batch number; the lists of lanes, chunk sizes and lines of types; conditions; keys to release;
-- then each chunk's bodies. They come packed because every string that Lua makes is copied and hashed.
-- Returns "base size" for each chunk written, a comma, and the outcomes of the events that were not.
-- uses keys, list, log, shard-time, text

local RELEASED_KEY_LIFE = 600000

if redis.call('EXISTS', K.meta) == 0 then return 'ABSENT' end
local producer = 'p' .. ARGV[1]
local previous = redis.call('HGET', K.keys, producer)
if previous then
  local number, reply = string.match(previous, '^(%d+) (.*)')
  if number == ARGV[2] then
    -- Written again, so that a WAIT on this connection covers the first run.
    redis.call('HSET', K.keys, producer, previous)
    return reply
  end
  if tonumber(number) > tonumber(ARGV[2]) then return 'OVERTAKEN' end
end

local micros = shard_micros()
local now = math.floor(micros / 1000)
local packed, runs, others = { bodies = { unpack(ARGV, 6) } }, '', ''
for _, name, items in next_list, ARGV[3], 1 do packed[name] = items end
local lanes = packed.lanes

if ARGV[4] ~= '' then
-- uses conditions
  runs, others = append_with(split(ARGV[4], '\n'), lanes, packed, micros)
elseif #lanes > 0 then
  runs = select(2, append_events(lanes, packed, micros))
end
if ARGV[5] ~= '' then
  local expiry, released = text(now + RELEASED_KEY_LIFE), {}
  for _, key in ipairs(split(ARGV[5], ' ')) do append(released, expiry, 'k' .. key) end
  redis.call('ZADD', K.expiries, 'NX', unpack(released))
end

local reply = runs .. ',' .. others
remember(producer, ARGV[2] .. ' ' .. reply, now + HOUR)
if not previous or ARGV[4] ~= '' then forget_expired(now, 2 * #lanes + 2) end
return reply
