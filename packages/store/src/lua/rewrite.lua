#!lua flags=allow-oom
-- Revises or redacts events of one lane. Redaction also strips their receipts, errors and key fingerprints.
-- ARGV: id, action, lane, sequence numbers, new data ('!' redacts), and per reactor '1' to replay the lane.
-- Returns how many events changed.
-- uses all-reactors, backlog, bodies, notice, operation, receipts, text

local lane, numbers, data = ARGV[3], split(ARGV[4], ' '), ARGV[5]
local redacting = data == '!'

local function replace_data(number)
  local base = base_of(number)
  local lines = split(redis.call('HGET', K.bodies, text(base)), '\n')
  local ids, key, old = string.match(lines[number - base + 5], '^([^\t]*\t[^\t]*\t[^\t]*\t([^\t]*)\t)(.*)')
  if old == '!' then return false end
  lines[number - base + 5] = ids .. data
  write_chunk(base, lines)
  local known = redacting and key ~= '' and redis.call('HGET', K.keys, 'k' .. key)
  if known then redis.call('HSET', K.keys, 'k' .. key, string.match(known, '^%d+ ')) end
  return true
end

local function strip_receipts(C, stored)
  local steps = {}
  read_receipts(C, stored, steps)
  for _, line in ipairs(steps) do
    redis.call('HSET', C.receipts, string.match(line, '^([^\t]+)\t([^\31]*\31%u)'))
  end
end

-- Such a step is running, or its worker died and nobody has held it yet. Redaction would let it pass unsettled.
local function has_open_never_step(C, stored)
  local start, steps = tonumber(redis.call('HGET', C.state, 'start')), {}
  if start then read_receipts(C, stored, steps) end
  for _, line in ipairs(steps) do
    if string.find(line, '\31Unever\31', 1, true) and tonumber(string.match(line, '^%d+')) >= start + CHUNK then return true end
  end
  return false
end

return operation(function(now)
  if not has_all_reactors() then return 'STALE' end
  local stored, listed = {}, {}
  for _, number in ipairs(numbers) do
    if read_event(tonumber(number)) == lane then stored[#stored + 1], listed[number] = number, true end
  end
  if #stored == 0 then return 'MISSING' end
  for index = 1, redacting and REACTORS or 0 do
    local C = reactor(index)
    local state, number = failure_of(redis.call('HGET', C.parked, lane))
    if (state == 'd' and listed[number]) or has_open_never_step(C, stored) then return 'DOUBT ' .. index end
  end

  local changed = 0
  for _, number in ipairs(stored) do changed = changed + (replace_data(tonumber(number)) and 1 or 0) end
  if changed == 0 then return redacting and 'OK 0' or 'REDACTED' end
  for index = 1, REACTORS do
    local C = reactor(index)
    if redacting then strip_receipts(C, stored) end
    if is_subscribed(C) then
      if redacting and listed[select(2, failure_of(redis.call('HGET', C.parked, lane))) or ''] then
        set_record(C, lane, '')
        make_due(C, lane, now)
      end
      if string.sub(ARGV[6], index, index) == '1' then request_rewind(C, lane, 0, 2 ^ 53) end
      notify_owner(C, lane, redacting and table.concat(stored, ' ') or '')
    end
  end
  audit(lane)
  return 'OK ' .. changed
end)
