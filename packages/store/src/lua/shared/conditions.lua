-- uses log, text

-- A condition is "index key fingerprint keptFor notAfter after"; a key kept for 0 stays until released.
-- Appends the events that their conditions allow. Returns their runs, and "index outcome" for each of the others:
-- 0 for a timer; d<number> for a duplicate; c for a key reused with other data; or l for late.
local function append_with(conditions, lanes, packed, micros)
  local now, types, bodies = math.floor(micros / 1000)
  local function unpack_events()
    types = types or split(table.concat(packed.types, '\t'), '\t')
    bodies = bodies or split(table.concat(packed.bodies, '\n'), '\n')
  end
  local function verdict_on(known, fingerprint)
    local number, recorded = string.match(known, '^(%d+) (%S*)')
    return (recorded == '' or fingerprint == '' or recorded == fingerprint) and 'd' .. number or 'c'
  end

  local others, fresh, first_with, twins, timers = {}, {}, {}, {}, {}
  for _, condition in ipairs(conditions) do
    local index, key, fingerprint, kept_for, not_after, after = string.match(condition, '^(%d+) (%S+) (%S*) (%d+) (%d+) (%d+)')
    index, key = tonumber(index), 'k' .. key
    local known = redis.call('HGET', K.keys, key)
    if known and tonumber(redis.call('ZSCORE', K.expiries, key) or math.huge) <= now then
      redis.call('ZREM', K.expiries, key)
      known = nil
    end
    if known then
      others[index] = verdict_on(known, fingerprint)
    elseif first_with[key] then
      others[index], twins[index] = '', { key, fingerprint }
    elseif not_after ~= '0' and now > tonumber(not_after) then
      others[index] = 'l'
    else
      first_with[key] = index
      fresh[#fresh + 1] = { index, key, fingerprint, kept_for ~= '0' and now + kept_for }
      if after ~= '0' then
        timers[#timers + 1] = { index, lanes[index] .. '\t' .. key, micros + after * 1000 + index }
        others[index] = '0'
      end
    end
  end

  local place_of, numbers, runs = {}, {}, ''
  if next(others) then
    unpack_events()
    local kept_lanes, kept_types, kept_bodies = {}, {}, {}
    for index = 1, #lanes do
      if not others[index] then
        local place = #kept_lanes + 1
        place_of[index], kept_lanes[place], kept_types[place], kept_bodies[place] = place, lanes[index], types[index], bodies[index]
      end
    end
    lanes, packed = kept_lanes, pack_chunks(kept_types, kept_bodies)
  end
  if #lanes > 0 then numbers, runs = append_events(lanes, packed, micros) end
  for _, entry in ipairs(timers) do
    local index, timer, due = unpack(entry)
    redis.call('ZADD', K.timers, text(due), timer)
    redis.call('ZADD', K.timerIndex, '0', timer)
    redis.call('HSET', K.timerBodies, timer, types[index] .. '\n' .. bodies[index])
  end

  local values, expiries, outcomes = {}, {}, {}
  for _, entry in ipairs(fresh) do
    local index = entry[1]
    append(values, entry[2], (others[index] or numbers[place_of[index] or index]) .. ' ' .. entry[3])
    if entry[4] then append(expiries, text(entry[4]), entry[2]) end
  end
  call_paged('HSET', K.keys, values)
  call_paged('ZADD', K.expiries, expiries)
  for index, twin in pairs(twins) do others[index] = verdict_on(redis.call('HGET', K.keys, twin[1]), twin[2]) end
  for index, outcome in pairs(others) do append(outcomes, text(index), outcome) end
  return runs, table.concat(outcomes, ' ')
end
