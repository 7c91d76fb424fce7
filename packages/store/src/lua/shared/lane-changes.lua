-- uses backlog, text

local function apply_lane_change(C, change, now)
  local action, lane, rest = string.match(change, '^(%S+)\t([^\t]+)\t(.*)')
  if action == 'park' then
    if redis.call('HSETNX', C.parked, lane, '') == 1 then redis.call('ZADD', C.due, 0, lane) end
  elseif action == 'visit' then
    if redis.call('HSETNX', C.parked, lane, '') == 1 then redis.call('ZADD', C.due, text(now), lane) end
  elseif action == 'recover' then
    local _, number = failure_of(redis.call('HGET', C.parked, lane))
    if number == rest then set_record(C, lane, '') end
  elseif action == 'release' then
    if first_waiting(C.backlog, lane) or first_waiting(C.replays, lane) or redis.call('HEXISTS', C.rewinds, lane) == 1 then
      redis.call('ZADD', C.due, text(now + rest), lane)
    else
      set_record(C, lane, nil)
    end
  elseif action == 'fail' then
    local delay, record = string.match(rest, '^(%d+)\t(.*)')
    local again = failure_of(record) ~= 'd' and wants_another_run(redis.call('HGET', C.parked, lane))
    set_record(C, lane, record)
    if again then
      redis.call('ZREM', C.due, lane)
      retry_lane(C, lane, record, now)
    elseif failure_of(record) == 'r' then
      redis.call('ZADD', C.due, text(now + delay), lane)
    else
      redis.call('ZREM', C.due, lane)
    end
  elseif action == 'late' then
    -- The try that claimed this step has given its lane up, so the result counts only if nobody touched the claim.
    local field, claim, result = unpack(split(rest, '\t'))
    if redis.call('HGET', C.receipts, field) == claim then
      redis.call('HSET', C.receipts, field, result)
      local record = redis.call('HGET', C.parked, lane)
      local state, number = failure_of(record)
      if state == 'd' and number == string.match(field, '^%d+') then retry_lane(C, lane, record, now) end
    end
  end
end
