-- Lua's own conversion keeps 14 digits, and a sequence number has 16.
local function text(number)
  return string.format('%d', number)
end

local function split(packed, separator)
  local parts, count, from = {}, 0, 1
  local find, sub = string.find, string.sub
  while true do
    local at = find(packed, separator, from, true)
    count = count + 1
    if not at then
      parts[count] = sub(packed, from)
      return parts
    end
    parts[count] = sub(packed, from, at - 1)
    from = at + 1
  end
end

local function append(list, first, second)
  local size = #list
  list[size + 1], list[size + 2] = first, second
end

-- `unpack` fails at 8,000 values. The page is even, so field and value stay together.
local function call_paged(command, key, values)
  local total = 0
  for first = 1, #values, 4000 do
    total = total + redis.call(command, key, unpack(values, first, math.min(first + 3999, #values)))
  end
  return total
end

-- The bounds of a lane's members in a lexically sorted set. A lane holds no control character.
local function lane_range(lane)
  return '[' .. lane .. '\t', '(' .. lane .. '\n'
end
