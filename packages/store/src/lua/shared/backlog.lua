-- uses text

-- A parked lane's unfinished events wait in the backlog. Its record is empty while it is merely slow or
-- throttled, and otherwise: state, sequence number, attempts, since, observation, error.
-- In `due`, a score above 0 is when the lane runs next; 0 or less means that the owner holds it in memory.
local function failure_of(record)
  if not record or record == '' then return nil end
  local state, number = string.match(record, '^(%a)\t(%d+)')
  return state, number
end

local function set_record(C, lane, record)
  local old, new = failure_of(redis.call('HGET', C.parked, lane)), failure_of(record)
  if old then redis.call('ZREM', C.failed, old .. lane) end
  if new then redis.call('ZADD', C.failed, 0, new .. lane) end
  if record then
    redis.call('HSET', C.parked, lane, record)
  else
    redis.call('HDEL', C.parked, lane)
    redis.call('ZREM', C.due, lane)
  end
end

local function is_active(C, lane)
  local score = redis.call('ZSCORE', C.due, lane)
  return score and tonumber(score) <= 0
end

local function make_due(C, lane, now)
  if not is_active(C, lane) then redis.call('ZADD', C.due, text(now), lane) end
end

local function first_waiting(key, lane)
  local from, to = lane_range(lane)
  local member = redis.call('ZRANGE', key, from, to, 'BYLEX', 'LIMIT', '0', '1')[1]
  return member and tonumber(string.sub(member, #lane + 2))
end

local AGAIN = '\tagain'

local function wants_another_run(record)
  return record and string.sub(record, -#AGAIN) == AGAIN
end

-- Gives a failed lane a fresh run of attempts, starting now. A try that is under way knows nothing of this, so
-- the record is marked, and the run starts when that try fails.
local function retry_lane(C, lane, record, now)
  local mark = is_active(C, lane) and not wants_another_run(record) and AGAIN or ''
  set_record(C, lane, string.gsub(record, '^%a\t(%d+)\t%d+', 'r\t%1\t0') .. mark)
  make_due(C, lane, now)
end
