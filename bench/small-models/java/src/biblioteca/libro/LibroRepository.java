package biblioteca.libro;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

public class LibroRepository {
  private final Map<Long, Libro> datos = new HashMap<>();

  public void guardar(Libro libro) {
    datos.put(libro.id(), libro);
  }

  public Optional<Libro> buscar(long id) {
    return Optional.ofNullable(datos.get(id));
  }
}
