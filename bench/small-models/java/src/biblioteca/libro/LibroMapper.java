package biblioteca.libro;

public final class LibroMapper {
  private LibroMapper() {}

  public static LibroDto aDto(Libro libro) {
    return new LibroDto(libro.id(), libro.titulo());
  }
}
