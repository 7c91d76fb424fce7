#!lua flags=allow-oom
-- Takes a lease that is free, expired or this worker's own. ARGV: worker, new token, token last seen.
-- Returns the notices heard so far and, after an owner that did not release, how far that owner had read.
-- uses lease, shard-time, stream, text

local C = reactor(1)
local state = redis.call('HMGET', C.state, 'token', 'owner', 'cursor', 'heard', 'name', 'crashedAt')
if not state[3] or not is_beating(ARGV[1]) then return false end
if state[1] == ARGV[2] then return { state[4], state[6] } end
if (state[1] or '') ~= ARGV[3] or (state[2] ~= ARGV[1] and is_beating(state[2])) then return false end

-- Creating the group succeeds only if someone deleted it, and with it the list of unfinished chunks.
if redis.pcall('XGROUP', 'CREATE', K.stream, state[5], state[3] .. '-0', 'MKSTREAM').ok then
  report_loss(0, tonumber(state[3]))
end
local now = text(shard_millis())
for _, lane in ipairs(redis.call('ZRANGE', C.due, '-inf', 0, 'BYSCORE')) do redis.call('ZADD', C.due, now, lane) end
local crashed_at = state[1] and state[3] or '0'
redis.call('HSET', C.state, 'token', ARGV[2], 'owner', ARGV[1], 'send', 1, 'seen', 0, 'seenBefore', 0,
  'recovering', state[3], 'crashedAt', crashed_at)
return { state[4], crashed_at }
