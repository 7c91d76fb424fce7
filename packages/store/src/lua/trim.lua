#!lua flags=allow-oom
-- One small step of retention: frees old chunks that every reactor has passed, with their receipts and index
-- entries. Events that a lane still needs stay in their chunk, which is listed in `kept` and looked at again.
-- ARGV: retention in ms, then '' to advance along the stream, or the base after which to revisit `kept`.
-- Returns the events freed, and the next value of ARGV[2] (false when the pass is over).
-- uses all-reactors, backlog, bodies, receipts, shard-time, stream, text

if redis.call('EXISTS', K.meta) == 0 then return { 0, false } end
if not has_all_reactors() then return 'STALE' end

local reactors, busy = {}, {}
local limit = shard_micros() - ARGV[1] * 1000 - CHUNK
for index = 1, REACTORS do
  local C = reactor(index)
  reactors[index] = C
  local state = redis.call('HMGET', C.state, 'name', 'cursor', 'replayRequest')
  if state[2] then
    limit = math.min(limit, tonumber(state[2]), (first_pending(state[1]) or math.huge) - CHUNK)
    if state[3] then limit = math.min(limit, base_of(tonumber(string.match(state[3], '^%d+'))) - CHUNK) end
    if redis.call('EXISTS', C.parked, C.rewinds) > 0 then busy[#busy + 1] = C end
  end
end
local work = math.ceil(24 / (1 + REACTORS / 2))
local any_kept = redis.call('EXISTS', K.kept) == 1

local function is_needed(lane, number, previous)
  for _, C in ipairs(busy) do
    local record = redis.call('HGET', C.parked, lane)
    if failure_of(record) or redis.call('HEXISTS', C.rewinds, lane) == 1 then return true end
    if record and number >= (first_waiting(C.replays, lane) or first_waiting(C.backlog, lane) or math.huge) then
      return true
    end
  end
  -- A lane's history is a chain that erasure walks, so it is only ever cut from its old end.
  return any_kept and previous and read_event(previous) ~= nil
end

local function drop_receipts(C, numbers)
  local index, fields = 0, numbers
  while redis.call('HDEL', C.receipts, unpack(fields)) > 0 do
    index, fields = index + 1, {}
    for position, number in ipairs(numbers) do fields[position] = step_field(number, index) end
  end
end

local function drop_heads(lanes, numbers)
  local any_actions = redis.call('EXISTS', K.actions) == 1
  for position, head in ipairs(redis.call('HMGET', K.heads, unpack(lanes))) do
    if head == numbers[position] then
      redis.call('HDEL', K.heads, lanes[position])
      if any_actions then redis.call('ZREMRANGEBYLEX', K.actions, lane_range(lanes[position])) end
    end
  end
end

local function free(base)
  local chunk = redis.call('HGET', K.bodies, text(base))
  local lines = split(chunk or '\n\n\n', '\n')
  local lanes, previous = split(lines[2], '\t'), split(lines[4], '\t')
  local freed_lanes, freed_numbers, staying = {}, {}, {}
  for index, lane in ipairs(lanes) do
    if lane ~= '' then
      local before = tonumber(previous[index])
      if staying[lane] or is_needed(lane, base + index - 1, before and before < base and before) then
        staying[lane] = true
      else
        freed_lanes[#freed_lanes + 1], freed_numbers[#freed_numbers + 1] = lane, text(base + index - 1)
        lanes[index], lines[index + 4] = '', ''
      end
    end
  end
  if next(staying) then
    lines[2], any_kept = table.concat(lanes, '\t'), true
    redis.call('ZADD', K.kept, text(base), text(base))
    if #freed_numbers > 0 then write_chunk(base, lines) end
  else
    write_chunk(base, nil)
    if any_kept then redis.call('ZREM', K.kept, text(base)) end
  end
  if #freed_numbers > 0 then
    drop_heads(freed_lanes, freed_numbers)
    for _, C in ipairs(reactors) do drop_receipts(C, freed_numbers) end
  end
  -- Large chunks take longer, so fewer fit in one step.
  work = work - 1 - math.floor(#(chunk or '') / 65536)
  return #freed_numbers
end

-- Chunks cut from the stream by hand are still stored. Each names the one before it, so they can be found.
local function adopt_orphans(trimmed, newest)
  local base = tonumber(redis.call('HGET', K.meta, 'orphan') or newest)
  for _ = 1, 200 do
    local chunk = base > trimmed and redis.call('HGET', K.bodies, text(base))
    if not chunk then
      local through = redis.call('HGET', K.meta, 'orphansThrough') or text(newest)
      redis.call('HDEL', K.meta, 'orphan', 'orphansThrough')
      return redis.call('HSET', K.meta, 'trimmed', through)
    end
    redis.call('ZADD', K.kept, text(base), text(base))
    base = tonumber(string.match(chunk, '^%d+'))
  end
  redis.call('HSET', K.meta, 'orphan', text(base))
  redis.call('HSETNX', K.meta, 'orphansThrough', text(newest))
end

local freed, last = 0, nil
if ARGV[2] ~= '' then
  for _, base in ipairs(redis.call('ZRANGE', K.kept, '(' .. ARGV[2], text(limit), 'BYSCORE', 'LIMIT', 0, work)) do
    if work > 0 then freed, last = freed + free(tonumber(base)), base end
  end
  return { freed, last or false }
end

local trimmed, before_oldest = notice_cut_stream()
if before_oldest > trimmed then
  if before_oldest > limit then return { 0, '0' } end
  adopt_orphans(trimmed, before_oldest)
  return { 0, '' }
end
for _, entry in ipairs(entries_after(trimmed, work)) do
  if work > 0 and base_in(entry) <= limit then
    last = base_in(entry)
    freed = freed + free(last)
  end
end
if not last then return { 0, '0' } end
redis.call('XTRIM', K.stream, 'MINID', text(last + 1) .. '-0')
redis.call('HSET', K.meta, 'trimmed', text(last))
return { freed, '' }
