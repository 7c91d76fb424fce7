-- Records which events an owner has finished or moved to a backlog. ARGV[2]: named lists.
-- uses fenced-steps, list

local function acknowledge(bases)
  redis.call('XACK', K.stream, redis.call('HGET', C.state, 'name'), unpack(bases))
  redis.call('HDEL', C.masks, unpack(bases))
end

for _, kind, items in next_list, repeated and '' or ARGV[2], 1 do
  if kind == 'count' then
    redis.call('HINCRBY', C.state, unpack(items))
  elseif kind == 'masks' then
    redis.call('HSET', C.masks, unpack(items))
  elseif kind == 'settled' then
    acknowledge(items)
  elseif kind == 'add' or kind == 'add-replay' then
    redis.call('ZADD', kind == 'add' and C.backlog or C.replays, unpack(items))
  else
    redis.call('ZREM', kind == 'finish' and C.backlog or C.replays, unpack(items))
  end
end
