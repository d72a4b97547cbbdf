package biblioteca.libro;

public record LibroDto(long id, String titulo) {}
