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

-- Reads the front of a lane's backlogs, replayed events first, as lines of "number observation type", each followed
-- by its body. Events beyond `seen` stay, because a replay in progress may still put earlier ones before them.
local function front_of(C, lane, backlogs, most, state, budget, receipts)
  local lines, numbers, count, from = {}, {}, 0, lane_range(lane)
  local to = '(' .. lane .. '\t' .. string.format('%016d', state.seen + CHUNK)
  for _, key in ipairs(backlogs) do
    local observation = key == C.replays and '\tr\t' or '\tl\t'
    for _, member in ipairs(redis.call('ZRANGE', key, from, to, 'BYLEX', 'LIMIT', '0', text(most - count))) do
      if budget.bytes <= 0 then break end
      local number = string.sub(member, #lane + 2)
      local type, body = read_body(tonumber(number))
      if not body or body == '' then error('The body of event ' .. number .. ' is missing') end
      append(lines, number .. observation .. type, body)
      count, numbers[#numbers + 1], budget.bytes = count + 1, number, budget.bytes - #body
      if #numbers == CHUNK then numbers, budget.bytes = {}, budget.bytes - read_receipts(C, numbers, receipts) end
    end
    if budget.bytes <= 0 or count == most then break end
  end
  budget.events, budget.bytes = budget.events - count, budget.bytes - read_receipts(C, numbers, receipts)
  return lines
end

-- Hands out parked lanes whose time has come. They are marked with this call's number, so that a repeat of
-- the call can hand them out again.
local function take_due_lanes(C, state, budget, now, receipts, taken)
  -- More than half, or a backlog would grow as fast as it is taken for as long as the stream has more.
  local allowance = math.ceil(budget.events * (state.seen < state.last and 0.75 or 1))
  local lanes = redis.call('ZRANGE', C.due, '(0', text(now), 'BYSCORE', 'LIMIT', '0', text(allowance))
  if #lanes == 0 then return end
  local share = math.min(LANE_SHARE, math.floor(allowance / #lanes))
  local records, requests = redis.call('HMGET', C.parked, unpack(lanes)), redis.call('HMGET', C.rewinds, unpack(lanes))
  local any_replays, mark, marks = redis.call('EXISTS', C.replays) == 1, text(-state.call), {}
  budget.steps = REWIND_STEPS
  for index, lane in ipairs(lanes) do
    local record, request = records[index], requests[index]
    if budget.bytes <= 0 or (request and not rewind(C, lane, request, state, budget)) then break end
    local backlogs = (any_replays or request) and { C.replays, C.backlog } or { C.backlog }
    local lines = front_of(C, lane, backlogs, record == '' and share or 1, state, budget, receipts)
    if #lines > 0 then
      taken[#taken + 1] = lane .. '\n' .. record .. '\n' .. table.concat(lines, '\n')
      append(marks, mark, lane)
    elseif first_waiting(C.backlog, lane) or first_waiting(C.replays, lane) then
      append(marks, text(now + 100), lane)
    else
      set_record(C, lane, nil)
    end
  end
  call_paged('ZADD', C.due, marks)
end
