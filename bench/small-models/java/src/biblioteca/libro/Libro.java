package biblioteca.libro;

public record Libro(long id, String titulo) {}
