# Copies the code out of the archive of a system image. Its arguments are the archive and the output.
open(ARGS[1]) do archive
  skip(archive, 8)
  while !eof(archive)
    header = String(read(archive, 60))
    size = parse(Int, header[49:58])
    member = read(archive, size + size % 2)
    startswith(header, "text") && (write(ARGS[2], member[1:size]); break)
  end
end
