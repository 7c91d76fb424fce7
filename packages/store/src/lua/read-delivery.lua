#!lua flags=no-writes
-- Where one delivery stands, and its receipt. ARGV: lane, sequence number.
-- uses bodies, receipts, text

local C, lane, number = reactor(1), ARGV[1], tonumber(ARGV[2])
local state = redis.call('HMGET', C.state, 'name', 'start', 'cursor', 'replayEnd')
local base, standing = base_of(number), 'finished'
if not state[3] or base <= tonumber(state[2]) then
  standing = 'not-subscribed'
elseif redis.call('ZSCORE', C.backlog, lane .. '\t' .. ARGV[2]) then
  standing = 'waiting'
elseif base > tonumber(state[4]) then
  local id = text(base) .. '-0'
  local mask = tonumber(redis.call('HGET', C.masks, text(base)) or 0)
  local pending = #redis.call('XPENDING', K.stream, state[1], id, id, 1) > 0
  if base > tonumber(state[3]) or (pending and bit.band(mask, bit.lshift(1, number - base)) == 0) then
    standing = 'waiting'
  end
end
local steps = {}
read_receipts(C, { ARGV[2] }, steps)
return { standing, redis.call('HGET', C.parked, lane) or '', table.concat(steps, '\n') }
