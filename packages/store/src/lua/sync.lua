#!lua flags=allow-oom
-- An owner's whole round trip: under the fence, records its steps, progress and changes to lanes, then fetches.
-- ARGV, after the steps and the progress: "revision events bytes"; lane changes.
-- uses progress, lane-changes, shard-time

local revision, events, bytes = string.match(ARGV[3], '^(%d+) (%d+) (%d+)')
local now = shard_millis()
-- The score in `due` of the lanes that this call hands out.
local mark = '-' .. previous
if repeated then
  for _, lane in ipairs(redis.call('ZRANGE', C.due, mark, mark, 'BYSCORE')) do
    redis.call('ZADD', C.due, text(now), lane)
  end
elseif ARGV[4] ~= '' then
  for _, lane_change in ipairs(split(ARGV[4], '\n')) do apply_lane_change(C, lane_change, now) end
end

if events == '0' then
  redis.call('HSET', C.state, 'send', send)
  return status
end

-- uses sync-read, sync-take

local stored = redis.call('HMGET', C.state, 'cursor', 'high', 'start', 'recovering', 'replayFrom', 'replayTo',
  'replayEnd', 'replayRequest', 'paused', 'revision', 'seenBefore', 'seen', 'name')
local state = {
  name = stored[13],
  mark = mark,
  cursor = tonumber(stored[1]),
  high = tonumber(stored[2]),
  start = tonumber(stored[3]),
  recovering = tonumber(stored[4]),
  replayFrom = tonumber(stored[5]),
  replayTo = tonumber(stored[6]),
  replayEnd = tonumber(stored[7]),
  seen = tonumber(repeated and stored[11] or stored[12]),
  last = tonumber(redis.call('HGET', K.meta, 'last')),
  anyParked = redis.call('EXISTS', C.parked) == 1,
}
state.seenBefore = state.seen

local handled
function state.handles(type)
  if not handled then
    handled = {}
    for name in string.gmatch(redis.call('HGET', C.state, 'types'), '([^ :]+)%S*') do handled[name] = true end
  end
  return handled[type] or handled['*']
end

local budget = { events = tonumber(events), bytes = tonumber(bytes) }
local receipts, chunks, taken = {}, {}, {}
local paused, high = stored[9] == '1', state.high
local halted = paused or (stored[8] and not begin_replay(C, state, stored[8]))
if state.anyParked and not halted and state.seen >= state.recovering then
  take_due_lanes(C, state, budget, now, receipts, taken)
end
if not paused then read_pending(C, state, budget, receipts, chunks) end
if not halted then read_new(C, state, budget, receipts, chunks) end

if high == 0 and state.high > 0 then redis.call('HSET', K.meta, 'consumed', 1) end
redis.call('HSET', C.state, 'send', send, 'cursor', text(state.cursor), 'seen', text(state.seen),
  'seenBefore', text(state.seenBefore), 'high', text(state.high))

local next_in = -1
if halted then
  next_in = paused and -1 or 20
elseif state.seen < state.last then
  next_in = 0
elseif state.anyParked then
  local due = redis.call('ZRANGE', C.due, '(0', '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2]
  if due then next_in = math.max(0, due - now) end
end
local reply = {
  'OK',
  text(now),
  text(next_in) .. (halted and ' halted' or ''),
  revision ~= stored[10] and stored[10] .. ' ' .. redis.call('HGET', C.state, 'types') or '',
  table.concat(receipts, '\n'),
  text(#taken),
}
for index, part in ipairs(taken) do reply[6 + index] = part end
for index, part in ipairs(chunks) do reply[6 + #taken + index] = part end
return reply
