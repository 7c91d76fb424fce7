-- uses chunk, text

-- Packs events as a producer does: for each chunk its size, its line of types and its lines of bodies.
local function pack_chunks(types, bodies)
  local packed, first, bytes = { sizes = {}, types = {}, bodies = {} }, 1, 0
  for index, body in ipairs(bodies) do
    bytes = bytes + #body
    if index == #bodies or index - first + 1 == CHUNK or bytes + #bodies[index + 1] > CHUNK_SIZE then
      table.insert(packed.sizes, index - first + 1)
      table.insert(packed.types, table.concat(types, '\t', first, index))
      table.insert(packed.bodies, table.concat(bodies, '\n', first, index))
      first, bytes = index + 1, 0
    end
  end
  return packed
end

-- Stores events in order. Returns their sequence numbers, and "base size" for each chunk. Numbers come from the
-- clock, so that a Redis which lost its data does not hand the same ones out again.
local function append_events(lanes, packed, micros)
  local meta = redis.call('HMGET', K.meta, 'last', 'total', 'channel', 'name')
  -- First, as an ACL may refuse it and an error keeps earlier writes. Nobody can act on it before the script ends.
  redis.call('PUBLISH', meta[3], meta[4])
  local last, total = meta[1], tonumber(meta[2])
  local base = math.max(last + CHUNK, base_of(micros + CHUNK - 1))
  local previous = redis.call('HMGET', K.heads, unpack(lanes))
  local numbers, chunks, runs, heads, place_of = {}, {}, {}, {}, {}
  local format, concat, first, places = string.format, table.concat, 1, 0
  for chunk, size in ipairs(packed.sizes) do
    local final = first + size - 1
    for index = first, final do
      local lane, number = lanes[index], format('%d', base + index - first)
      local place = place_of[lane]
      if place then
        previous[index], heads[place] = heads[place], number
      else
        places = places + 2
        previous[index], place_of[lane], heads[places - 1] = previous[index] or '', places, lane
        heads[places] = number
      end
      numbers[index] = number
    end
    local name, count = numbers[first], text(size)
    append(chunks, name, last .. '\n' .. concat(lanes, '\t', first, final) .. '\n' .. packed.types[chunk] .. '\n' ..
      concat(previous, '\t', first, final) .. '\n' .. packed.bodies[chunk])
    append(runs, name, count)
    -- n: events in the chunk; t: events before it, for lag; p: the chunk before it, to notice a cut stream.
    redis.call('XADD', K.stream, name .. '-0', 'n', count, 't', text(total), 'p', last)
    last, total, base, first = name, total + size, base + CHUNK, final + 1
  end
  redis.call('HSET', K.bodies, unpack(chunks))
  redis.call('HSET', K.heads, unpack(heads))
  redis.call('HSET', K.meta, 'last', last, 'total', text(total))
  return numbers, concat(runs, ' ')
end
