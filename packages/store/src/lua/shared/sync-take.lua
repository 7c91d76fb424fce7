-- uses backlog, bodies, receipts, text

local REWIND_STEPS = 500
-- No more than a worker lets one lane hold.
local LANE_SHARE = 48

-- Walks a lane's history backwards, queueing its finished events for replay. Returns true once done.
local function rewind(C, lane, request, state, budget)
  local bounds = split(request, ' ')
  local from, to = math.max(tonumber(bounds[1]), state.start + CHUNK), tonumber(bounds[2])
  local number = tonumber(bounds[3] or redis.call('HGET', K.heads, lane) or nil)
  local unfinished = math.min(first_waiting(C.backlog, lane) or math.huge, math.max(state.seen, state.replayEnd) + CHUNK)
  while number and number >= from do
    if budget.steps == 0 then
      redis.call('HSET', C.rewinds, lane, bounds[1] .. ' ' .. bounds[2] .. ' ' .. text(number))
      return false
    end
    budget.steps = budget.steps - 1
    local found, type, previous = read_event(number)
    if found and number < unfinished and number <= to and state.handles(type) then
      redis.call('ZADD', C.replays, 0, lane .. '\t' .. text(number))
    end
    number = previous
  end
  redis.call('HDEL', C.rewinds, lane)
  return true
end

-- Adds the front of a lane's backlogs to `lines`, replayed events first. Neighbours in a chunk go as one run: a line of
-- "first observation types", then one for each body.
-- Events beyond `seen` stay, because a replay in progress may still put earlier ones before them.
local function read_front(C, lane, backlogs, most, state, budget, receipts, lines)
  local numbers, count, from = {}, 0, lane_range(lane)
  local to = '(' .. lane .. '\t' .. string.format('%016d', state.seen + CHUNK)
  for _, key in ipairs(backlogs) do
    local observation = key == C.replays and '\tr\t' or '\tl\t'
    local members, at = redis.call('ZRANGE', key, from, to, 'BYLEX', 'LIMIT', '0', text(most - count)), 1
    for index, member in ipairs(members) do members[index] = string.sub(member, #lane + 2) end
    while members[at] and budget.bytes > 0 do
      local first = tonumber(members[at])
      local size = 1
      while (first + size) % CHUNK > 0 and tonumber(members[at + size] or 0) == first + size do size = size + 1 end
      local types, bodies = read_bodies(first, first + size - 1)
      append(lines, members[at] .. observation .. (types or ''), bodies or '')
      for index = at, at + size - 1 do numbers[#numbers + 1] = members[index] end
      at, count, budget.bytes = at + size, count + size, budget.bytes - #lines[#lines]
      if #numbers >= CHUNK then numbers, budget.bytes = {}, budget.bytes - read_receipts(C, numbers, receipts) end
    end
    if budget.bytes <= 0 or count == most then break end
  end
  budget.events, budget.bytes = budget.events - count, budget.bytes - read_receipts(C, numbers, receipts)
end

-- Hands out parked lanes whose time has come. They get this call's mark, so that a repeat of
-- the call can hand them out again.
local function take_due_lanes(C, state, budget, now, receipts, taken)
  -- More than half, or a backlog would grow as fast as it is taken for as long as the stream has more.
  local allowance = math.ceil(budget.events * (state.seen < state.last and 0.75 or 1))
  local lanes = redis.call('ZRANGE', C.due, '(0', text(now), 'BYSCORE', 'LIMIT', '0', text(allowance))
  if #lanes == 0 then return end
  local share = math.min(LANE_SHARE, math.floor(allowance / #lanes))
  local records, requests = redis.call('HMGET', C.parked, unpack(lanes)), redis.call('HMGET', C.rewinds, unpack(lanes))
  local any_replays, marks = redis.call('EXISTS', C.replays) == 1, {}
  budget.steps = REWIND_STEPS
  for index, lane in ipairs(lanes) do
    local record, request = records[index], requests[index]
    if budget.bytes <= 0 or (request and not rewind(C, lane, request, state, budget)) then break end
    local backlogs = (any_replays or request) and { C.replays, C.backlog } or { C.backlog }
    local lines = { lane, record }
    read_front(C, lane, backlogs, record == '' and share or 1, state, budget, receipts, lines)
    if #lines > 2 then
      taken[#taken + 1] = table.concat(lines, '\n')
      append(marks, state.mark, lane)
    elseif first_waiting(C.backlog, lane) or first_waiting(C.replays, lane) then
      append(marks, text(now + 100), lane)
    else
      set_record(C, lane, nil)
    end
  end
  call_paged('ZADD', C.due, marks)
end
