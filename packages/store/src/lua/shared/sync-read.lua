-- uses backlog, chunk, progress, receipts, stream, text

local CHUNKS_PER_READ = 512

local function is_settled(mask, index)
  return bit.band(mask, bit.lshift(1, index)) ~= 0
end

-- Moves the events of parked lanes from a chunk to the backlog. Returns the chunk's new mask of settled events.
local function divert(C, base, chunk, mask, replay, state)
  local first, second, third = chunk_header(chunk)
  local lanes = split(string.sub(chunk, first + 1, second - 1), '\t')
  local parked, types, members = redis.call('HMGET', C.parked, unpack(lanes)), nil, {}
  for index, lane in ipairs(lanes) do
    if parked[index] and not is_settled(mask, index - 1) then
      mask = mask + 2 ^ (index - 1)
      types = types or split(string.sub(chunk, second + 1, third - 1), '\t')
      local number = base + index - 1
      -- A replay repeats only what was finished, which is what comes before the lane's live backlog.
      if state.handles(types[index]) and not (replay and number >= (first_waiting(C.backlog, lane) or math.huge)) then
        append(members, '0', lane .. '\t' .. text(number))
      end
    end
  end
  if #members > 0 then redis.call('ZADD', replay and C.replays or C.backlog, unpack(members)) end
  return mask
end

local function chunk_size(chunk)
  local first, second = chunk_header(chunk)
  return select(2, string.gsub(string.sub(chunk, first, second), '\t', '\t')) + 1
end

local function hand_out(C, base, size, state, budget, receipts, chunks)
  local name = text(base)
  local chunk = redis.call('HGET', K.bodies, name)
  state.seen = base
  if not chunk then
    report_loss(base - CHUNK, base)
    return acknowledge({ name })
  end
  local replay, known = base <= state.replayEnd, base <= state.high
  state.high = math.max(state.high, base)
  local stored = not size and tonumber(redis.call('HGET', C.masks, name)) or 0
  local mask = stored
  size = size or chunk_size(chunk)
  for index = 0, replay and size - 1 or -1 do
    if base + index < state.replayFrom or base + index > state.replayTo then mask = bit.bor(mask, bit.lshift(1, index)) end
  end
  if state.anyParked then mask = divert(C, base, chunk, mask, replay, state) end
  budget.events, budget.bytes = budget.events - size, budget.bytes - #chunk
  if mask == bit.lshift(1, size) - 1 then return acknowledge({ name }) end
  if mask ~= stored then redis.call('HSET', C.masks, name, text(mask)) end
  if known then
    local numbers = {}
    for index = 0, size - 1 do
      if not is_settled(mask, index) then numbers[#numbers + 1] = text(base + index) end
    end
    budget.bytes = budget.bytes - read_receipts(C, numbers, receipts)
  end
  chunks[#chunks + 1] = name .. (replay and ' r ' or ' l ') .. text(mask)
  chunks[#chunks + 1] = chunk
end

local function has_room(budget)
  return budget.events > 0 and budget.bytes > 0
end

-- Chunks that the group has delivered and this owner has not seen: after a takeover, a lost reply, or a
-- read that went past the budget.
local function read_pending(C, state, budget, receipts, chunks)
  while state.seen < state.cursor and has_room(budget) do
    local entries = redis.call('XPENDING', K.stream, state.name, '(' .. text(state.seen) .. '-0', '+', 32)
    if #entries == 0 then state.seen = state.cursor end
    for _, entry in ipairs(entries) do
      if has_room(budget) then hand_out(C, base_in(entry), nil, state, budget, receipts, chunks) end
    end
  end
end

local function move_cursor(state, base)
  redis.call('XGROUP', 'SETID', K.stream, state.name, text(base) .. '-0')
  state.cursor, state.seen = base, base
end

local function read_new(C, state, budget, receipts, chunks)
  local size = CHUNK
  while state.cursor < state.last and state.seen == state.cursor and has_room(budget) do
    local count = text(math.min(CHUNKS_PER_READ, math.ceil(budget.events / size)))
    local reply = redis.call('XREADGROUP', 'GROUP', state.name, 'owner', 'COUNT', count, 'STREAMS', K.stream, '>')
    if not reply then
      report_loss(state.cursor, state.last)
      return move_cursor(state, state.last)
    end
    for _, entry in ipairs(reply[1][2]) do
      local before = tonumber(entry[2][6])
      if before > state.cursor then report_loss(state.cursor, before) end
      state.cursor, size = base_in(entry), tonumber(entry[2][2])
      if has_room(budget) then hand_out(C, state.cursor, size, state, budget, receipts, chunks) end
    end
  end
end

-- A replay rewinds the group once the owner holds nothing: every unfinished event is then in the backlog,
-- and whatever else lies behind the cursor was finished.
local function begin_replay(C, state, request)
  if first_pending(state.name) or redis.call('ZCOUNT', C.due, '-inf', 0) > 0 then return false end
  local bounds = split(request, ' ')
  local from, to = tonumber(bounds[1]), tonumber(bounds[2])
  if state.cursor < state.replayEnd then
    from, to = math.min(from, math.max(state.replayFrom, state.cursor + CHUNK)), math.max(to, state.replayTo)
  end
  local floor = math.max(base_of(from) - CHUNK, state.start, tonumber(redis.call('HGET', K.meta, 'trimmed')))
  state.replayFrom, state.replayTo, state.replayEnd = from, to, math.max(state.replayEnd, state.cursor)
  move_cursor(state, math.min(floor, state.cursor))
  state.seenBefore, state.recovering = state.seen, 0
  redis.call('HDEL', C.state, 'replayRequest')
  redis.call('HSET', C.state, 'replayFrom', text(from), 'replayTo', text(to), 'replayEnd', text(state.replayEnd),
    'replayOrigin', text(position_of(state.cursor)), 'replayGoal', text(position_of(state.replayEnd)), 'recovering', 0)
  return true
end
