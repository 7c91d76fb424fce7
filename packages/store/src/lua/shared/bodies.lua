-- uses chunk, text

local CACHE_BYTES = 1048576
local cache, cached_bytes = {}, 0

-- Each of a chunk's lists knows where it ends, and where those of its items start that have been looked for.
local function open_chunk(base)
  if cache[base] then return cache[base] end
  local chunk = redis.call('HGET', K.bodies, text(base))
  if not chunk then return nil end
  if cached_bytes > CACHE_BYTES then cache, cached_bytes = {}, 0 end
  local first, second, third, fourth = chunk_header(chunk)
  cache[base], cached_bytes = {
    text = chunk,
    lanes = { first + 1, stop = second },
    types = { second + 1, stop = third },
    previous = { third + 1, stop = fourth },
    bodies = { fourth + 1, stop = #chunk + 1 },
  }, cached_bytes + #chunk
  return cache[base]
end

-- Returns the item at `index` or, with their separators, those from there through `last`.
local function item_of(chunk, starts, separator, index, last)
  local find, stop, last = string.find, starts.stop, last or index
  for known = #starts, last + 1 do
    if starts[known] > stop then return nil end
    local at = find(chunk, separator, starts[known], true)
    starts[known + 1] = (at and at < stop and at or stop) + 1
  end
  return string.sub(chunk, starts[index + 1], starts[last + 2] - 2)
end

-- Returns the types and the bodies of neighbours in one chunk; or nothing if that is not stored.
local function read_bodies(first, last)
  local chunk, from, to = open_chunk(base_of(first)), first % CHUNK, last % CHUNK
  if not chunk then return nil end
  return item_of(chunk.text, chunk.types, '\t', from, to), item_of(chunk.text, chunk.bodies, '\n', from, to)
end

-- Returns an event's lane, type and predecessor; or nothing if it is not stored.
local function read_event(number)
  local chunk, index = open_chunk(base_of(number)), number % CHUNK
  local lane = chunk and item_of(chunk.text, chunk.lanes, '\t', index)
  if not lane or lane == '' then return nil end
  return lane, item_of(chunk.text, chunk.types, '\t', index), tonumber(item_of(chunk.text, chunk.previous, '\t', index))
end

local function write_chunk(base, lines)
  cache[base] = nil
  if lines then
    redis.call('HSET', K.bodies, text(base), table.concat(lines, '\n'))
  else
    redis.call('HDEL', K.bodies, text(base))
  end
end
